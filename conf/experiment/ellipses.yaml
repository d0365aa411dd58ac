# @package _global_
# The five methods, trained and tested on ellipses.
data:
  shapes: [ellipse]
grids:
  - reg=none,tikhonov,lasso,enet,augment
