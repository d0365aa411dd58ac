# @package _global_
# Our best method on the Kuopio Tomography Challenge 2023. Needs data.path=DIR.
defaults:
  - override /data: ktc2023
  - override /model: shape_fit
