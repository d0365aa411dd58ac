# Fits objects to the frame, from another method's image, and averages all that explain it.
# It is what `reconstruct` uses by default. See docs/shape-fit.md.
defaults:
  - /model@start: rbf_tuned  # model@model.start=NAME takes another; `reconstruct` takes rbf_quick
  - _self_

_target_: eitrbf.models.shape_fit.estimator.ShapeFit
fits: null     # for each frame, in the search; null is 3 on the paper's data, 30 on tanks and 150 on KTC2023
steps: null    # of each Markov chain after that; null is 60, 80 and 40 on those
average: null  # over the scenes that explain the frame, or false for the best one; null is true
random_state: ${seed}
