# @package _global_
# The Open 2D EIT data archive (doi:10.5281/zenodo.1203914). See docs/measurements.md.
data:
  kind: kit4
  name: kit4
  path: ???        # the folder of datamat_*.mat files, with targets.csv if the images are to be scored
  image_rings: 20  # 1600 triangles in an image
  train: 12000     # simulated tanks

noise: auto
