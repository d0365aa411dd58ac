# @package _global_
# Simulated breaths, each of another subject: what `reconstruct --data chest` trains on. See docs/chests.md.
data:
  kind: chest
  name: chest
  outline: chest         # the standard one; or a subject's own, with the front at the top: see docs/own-body.md
  electrodes: 16         # number 1 in front, and then round the subject's left; or a file of their places
  protocol: null         # a file that lists the measurements; null is the pairs below
  electrode_width: null  # degrees; null is a third of the spacing
  drive_skip: 0
  sense_skip: 0
  image_rings: 16        # about 1000 triangles in an image
  train: 12000
  test: 2000
  validation: null       # to choose settings on; null is half of test

noise: auto
test_noise: [0.0003, 0.001, 0.003]  # as a share of each channel's voltage
