# @package _global_
# Every method on every test set.
data:
  shifted: [ellipses, polygons, resistive, contact, displaced, fine]
grids:
  - model=rbf reg=none,tikhonov,lasso,enet,augment
  - model=mean,noser,jac,greit,bp,rbf_tuned,rbf_quick,mlp,mlp_symmetric
  - model=unet,fc_unet  # Four minutes each. Without PyTorch they are left out, with a note.
  # tv is too slow for whole sets, so it is ranked with a few others on the first 40 phantoms.
  - model=tv,rbf,jac,rbf_quick reg=augment subset=40
