"""RBF features, read-out solvers, estimators and baselines."""
