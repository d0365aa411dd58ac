# @package _global_
# Fig. 3: train and test R2 against the number of centres, without noise.
test_noise: [0.0]
grids:
  - k=50,100,200,300,500,1000,1500,2000 width=fixed,variable reg=none,tikhonov lam=auto
