# @package _global_
# Fig. 4: trained at 4% noise, tested at 6%, and at 4% to compare.
noise: 0.04
test_noise: [0.04, 0.06]
grids:
  - width=fixed,variable reg=none,tikhonov,lasso,enet
