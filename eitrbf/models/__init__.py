"""The methods: each has `fit(X, Y[, task])` and `predict(X)`, and none ever sees a test set's truth."""
