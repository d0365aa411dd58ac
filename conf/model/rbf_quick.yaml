# rbf_tuned with a linear first stage. It trains in seconds, and is what `reconstruct` uses by default.
defaults:
  - rbf_tuned

first_stage: linear
overlap: true
