# Our best RBF network. docs/leaderboard.md explains it; experiment=ablation shows what each key adds.
_target_: eitrbf.models.tuned.estimator.TunedRBF
k: ${k}              # units of the cascade, over all its stages; null is 600, or 500 with a linear first stage
radial: ${radial}    # null is multiquadric, or matern with a linear first stage; thin_plate makes no cascade
width_scale: 0.5     # the width, as a share of the distance between inputs; a cascade only starts from it
whitening: 0.6       # 0 keeps the principal components' sizes, 1 makes them equal
read_noise: true     # read each frame's noise level from its reciprocal pairs
copies: 2            # noisy copies of each phantom, or 64 times as many of its pieces for a cascade; time grows with it
symmetry: true       # cut a disc into sectors, or another body into tiles, and share one network between them
first_stage: rbf     # rbf is a cascade, if the image is cut; linear is a linear estimate and then 3k fixed centres
second_stage: true   # false leaves the first stage alone, which in a cascade then has all k units
overlap: null        # let neighbouring pieces share their triangles, which hides the seams; null is for tiles only
clip: true           # to the range of the training images
random_state: ${seed}
