# @package _global_
# Our network and the classical methods on the Open 2D EIT data archive's tank. Needs data.path=DIR.
defaults:
  - override /data: kit4

grids:
  - model=rbf_quick,noser,jac,greit,bp
