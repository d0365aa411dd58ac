# rbf_tuned with a linear first stage. It trains in seconds, and gives `reconstruct` its starting image.
defaults:
  - rbf_tuned

first_stage: linear
overlap: true
