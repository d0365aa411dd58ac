"""Segmentation for the Kuopio Tomography Challenge 2023."""
