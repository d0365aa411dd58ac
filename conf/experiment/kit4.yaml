# @package _global_
# Our methods and the classical methods on the Open 2D EIT data archive's tank. Needs data.path=DIR.
defaults:
  - override /data: kit4

grids:
  - model=shape_fit,rbf_quick,noser,jac,greit,bp
