"""The best RBF network that we can make from the paper's training set. docs/leaderboard.md explains it."""
