# @package _global_
# Tables 1 and 2 and Fig. 6: the five methods at each test noise.
grids:
  - reg=none,tikhonov,lasso,enet,augment
