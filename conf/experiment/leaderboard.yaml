# @package _global_
# Every method on every test set.
data:
  shifted: [ellipses, polygons, resistive, contact, displaced, fine]
grids:
  - model=rbf reg=none,tikhonov,lasso,enet,augment
  - model=mean,noser,jac,greit,bp,tv,rbf_tuned,mlp,mlp_symmetric
