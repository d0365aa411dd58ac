# pyEIT's back-projection.
_target_: eitrbf.models.baselines.linear.LinearBaseline
method: bp
random_state: ${seed}
