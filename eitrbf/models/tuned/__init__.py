"""The networks behind `rbf_tuned` and `rbf_quick`. docs/leaderboard.md explains them."""
