# pyEIT's JAC, on our Jacobian.
_target_: eitrbf.models.baselines.linear.LinearBaseline
method: jac
random_state: ${seed}
