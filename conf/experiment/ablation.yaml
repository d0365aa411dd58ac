# @package _global_
# rbf_tuned with one ingredient taken away at a time.
defaults:
  - override /model: rbf_tuned

grids:
  - model.second_stage=true,false
  - model.symmetry=false
  - model.first_stage=linear
  - model.whitening=0
  - model.read_noise=false
  - model.copies=1
  - model.clip=false
  - radial=gaussian,matern
