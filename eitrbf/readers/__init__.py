"""Measured frames: the files that laboratories save, and what their numbers mean."""
