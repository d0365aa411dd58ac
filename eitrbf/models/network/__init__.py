"""The parts of every RBF network: centres, the hidden layer and the read-outs."""
