# A dense layer and a U-Net, straight from the frame. It needs the extra `torch`; docs/leaderboard.md explains it.
_target_: eitrbf.models.unet.estimator.FCUNet
components: 100  # of the frame, that the dense layer is given
channels: 16     # at the finest of its three levels
epochs: 32
batch: 32
learning_rate: 0.004
random_state: ${seed}
