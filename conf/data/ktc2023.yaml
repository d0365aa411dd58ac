# @package _global_
# The Kuopio Tomography Challenge 2023. See docs/ktc2023.md.
data:
  kind: ktc2023
  name: ktc2023
  path: ???         # the folder that holds evaluation_datasets/ or TrainingData/
  levels: [1, 2, 3, 4, 5, 6, 7]
  first_dropped: 1  # where a level's missing electrodes begin; only the training layout has data for others
  image_rings: 24   # 2304 triangles in an image
  train: 12000      # simulated scenes
