# @package _global_
# Error against the weight of each penalty.
lam2: half
grids:
  - reg=tikhonov lam=1e-7,1e-5,1e-4,1e-3,1e-2,1
  - reg=lasso,enet lam=3e-4,3e-3,0.03,0.3,3
