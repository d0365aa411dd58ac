# The least MSE that any method can expect. It sees the truth, so it is a bound and is never ranked.
# See docs/shape-fit.md.
_target_: eitrbf.models.limit.Limit
steps: 1000   # of each frame's Markov chain
splits: null  # to score, such as [test,triple]; null is all but train and validation
random_state: ${seed}
