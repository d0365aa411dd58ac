# @package _global_
# The five methods, each penalty with its weight chosen on held-out training data.
grids:
  - reg=none,tikhonov,lasso,enet,augment lam=auto lam2=half
