# Our best RBF network. docs/leaderboard.md explains it; experiment=ablation shows what each key adds.
_target_: eitrbf.models.tuned.estimator.TunedRBF
k: ${k}              # centres before their turns; null is 600, or 500 with a linear first stage
radial: ${radial}    # null is matern
width_scale: 0.5     # the width, as a share of the median distance between inputs
whitening: 0.6       # 0 keeps the principal components' sizes, 1 makes them equal
read_noise: true     # read each frame's noise level from its reciprocal pairs
copies: 2            # noisy copies of each phantom, and as many of its mirror image
symmetry: true       # cut a disc into sectors, or another body into tiles, and share the read-outs between them
first_stage: rbf     # rbf | linear: what estimates each sector's code from the whole frame
second_stage: true   # sharpen each sector with a second network of 3k centres
overlap: null        # let neighbouring pieces share their triangles, which hides the seams; null is for tiles only
clip: true           # to the range of the training images
random_state: ${seed}
