# @package _global_
# The Kuopio Tomography Challenge 2023. Needs data.path=DIR.
defaults:
  - override /data: ktc2023
