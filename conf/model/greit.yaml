# pyEIT's GREIT, on our Jacobian.
_target_: eitrbf.models.baselines.linear.LinearBaseline
method: greit
random_state: ${seed}
