# The same perceptron, given the inputs and symmetric copies of rbf_tuned.
defaults:
  - mlp

tuned_inputs: true
