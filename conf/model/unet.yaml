# A U-Net that sharpens linear images. It needs the extra `torch`; docs/leaderboard.md explains it.
_target_: eitrbf.models.unet.estimator.UNet
weights: [1e-4, 1e-3, 0.01, 0.1, 1]  # of NOSER, one for each image that it is given
channels: 16                         # at the finest of its three levels
epochs: 32
batch: 32
learning_rate: 0.007
random_state: ${seed}
