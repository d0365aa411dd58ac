# @package _global_
# At what scale b do variable widths score as a fixed one does? The paper's is b=1.
lam: auto
grids:
  - width=variable b=1,4,8,16 reg=none,tikhonov test_noise=[0]
  - width=variable b=1,4,8,16 reg=none,tikhonov noise=0.04 test_noise=[0.04,0.06]
  - width=fixed reg=none,tikhonov test_noise=[0]
  - width=fixed reg=none,tikhonov noise=0.04 test_noise=[0.04,0.06]
