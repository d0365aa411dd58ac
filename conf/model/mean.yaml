# The constant predictor: the mean training image.
_target_: eitrbf.models.baselines.mean.MeanImage
