# Fits the outlines of objects to the frame, from another method's image. It is what `reconstruct` uses by default.
# See docs/measurements.md, and docs/ktc2023.md for the longer search on that tank.
defaults:
  - rbf_quick@start

_target_: eitrbf.models.shape_fit.estimator.ShapeFit
# For data=ktc2023 only:
fits: null     # for each frame, in the search that follows the first fit; null is 300
average: null  # over the scenes that explain the frame, or false for the best one; null is true
random_state: ${seed}
