"""Meshes, electrodes, protocols and the complete electrode model."""
