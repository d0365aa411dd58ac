"""Fits the outlines of objects to a frame, starting from another method's image."""
