# @package _global_
# Fig. 5: trained on one or two inclusions at 4% noise, tested on three at 5%.
noise: 0.04
test_noise: [0.05]
grids:
  - reg=none,tikhonov,lasso,enet
  - reg=tikhonov,lasso,enet lam=auto lam2=half
