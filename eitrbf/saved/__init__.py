"""Fitted models in files, with no pickle."""
