"""Phantoms, simulation, noise, the cache, and readers of measured files."""
