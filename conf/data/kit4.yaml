# The Open 2D EIT data archive (doi:10.5281/zenodo.1203914). See docs/measurements.md.
kind: kit4
name: kit4
path: ???  # the folder of datamat_*.mat files, with targets.csv if the images are to be scored
phantoms: 12000  # simulated tanks that the network trains on
