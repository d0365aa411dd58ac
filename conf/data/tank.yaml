# @package _global_
# Simulated water tanks with a real instrument's errors: what `reconstruct` trains on. See docs/measurements.md.
data:
  kind: tank
  name: tank
  outline: disc          # or a file of corners or a mesh: see docs/own-body.md
  electrodes: 16         # number 1 at the top, clockwise; or a file of their places
  protocol: null         # a file that lists the measurements; null is the pairs below
  electrode_width: null  # degrees; null is a third of the spacing
  drive_skip: 0
  sense_skip: 0
  phantoms: null         # your own function: {_target_: module.function}
  image_rings: 20        # 1600 triangles in an image
  train: 12000
  test: 2000
  validation: null       # to choose settings on; null is half of test

noise: auto
test_noise: [0.001, 0.003, 0.01, 0.03, 0.1]  # as a share of each channel's voltage in the empty tank
