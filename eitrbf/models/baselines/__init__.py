"""The methods that RBF networks are compared with."""
