# @package _global_
# Does the value of the fixed width matter?
test_noise: [0.0]
grids:
  - b=0.25,0.5,1,2,4 reg=none,tikhonov lam=auto
