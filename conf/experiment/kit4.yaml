# @package _global_
# Images of the Open 2D EIT data archive's tank. Needs data.path=DIR.
defaults:
  - override /data: kit4
