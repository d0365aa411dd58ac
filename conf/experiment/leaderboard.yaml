# @package _global_
# Every method on every test set of the paper's data, and on simulated tanks.
# Without PyTorch the U-Nets are left out, with a note.
grids:
  - >-
    data=paper,tank data.shifted=[ellipses,polygons,resistive,contact,displaced,fine]
    model=rbf,mean,noser,jac,greit,bp,rbf_tuned,rbf_quick,mlp,mlp_symmetric,unet,fc_unet
    reg=none,tikhonov,lasso,enet,augment
  - data.shifted=[ellipses,polygons,resistive,contact,displaced,fine] model=limit model.splits=[test]
  # These are too slow for whole sets, so they are ranked with a few others on the first phantoms.
  - >-
    data=paper,tank data.shifted=[ellipses,polygons,resistive,contact,displaced,fine]
    model=limit,shape_fit,rbf_tuned,rbf_quick model.splits=[test] subset=100
  - data.shifted=[ellipses,polygons,resistive,contact,displaced,fine] model=tv,rbf,jac,rbf_quick reg=augment subset=40
