# @package _global_
# Iterated Gauss-Newton with total variation. It is slow, and so is scored on a subset.
model:
  _target_: eitrbf.models.baselines.total_variation.TotalVariation
  iterations: 4
  random_state: ${seed}
subset: 40
