"""Networks and classical methods for real tanks."""
