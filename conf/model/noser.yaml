# One Gauss-Newton step on our Jacobian.
_target_: eitrbf.models.baselines.linear.LinearBaseline
method: noser
random_state: ${seed}
