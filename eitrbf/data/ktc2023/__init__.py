"""The tank of the Kuopio Tomography Challenge 2023: its files, and a simulator calibrated to them."""
