# Fits the outlines of objects to the frame, from another method's image. See docs/ktc2023.md.
defaults:
  - rbf_quick@start

_target_: eitrbf.models.shape_fit.estimator.ShapeFit
fits: 300      # for each frame, in the search that follows the first fit
average: true  # over the scenes that explain the frame; false takes the best one
random_state: ${seed}
