"""The electronics of the Kuopio Tomography Challenge 2023, calibrated to its empty tank."""
