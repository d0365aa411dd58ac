# @package _global_
# Iterated Gauss-Newton with total variation. At 0.1 s a frame, it is scored on a subset.
model:
  _target_: eitrbf.models.baselines.total_variation.TotalVariation
  iterations: 10
  random_state: ${seed}
subset: 40
