# Change any key on the command line, and sweep it with commas:
#   python run.py -m width=fixed,variable k=300,1000 data.electrodes=16,32
defaults:
  - _self_
  - data: paper
  - model: rbf
  - experiment: null  # a preset sweep
  - override hydra/job_logging: eitrbf
  - override hydra/hydra_logging: none

# The RBF network
reg: tikhonov     # none | tikhonov | lasso | enet | augment
width: fixed      # fixed | variable
b: 1.0            # the fixed width, or a factor on the variable ones
k: null           # centres; null is 1000 with a penalty, 300 without, and at most an eighth of the samples
lam: null         # a number or auto; null is auto, but at the paper's own settings 1e-7 tikhonov, 1.6 lasso, 0.8 enet
lam2: null        # enet's second weight, or half (of lam); null is half, but at the paper's own settings 0.4
radial: null      # gaussian (the default), exponential, matern, multiquadric, inverse_multiquadric, thin_plate
intercept: true

# Measuring and scoring
noise: 0.0        # on the training frames; 0.04 is 4%, and auto is as on the test frames
test_noise: [0.0, 0.02, 0.04, 0.06, 0.08, 0.1]
noise_kind: rms   # a share of the frame's RMS voltage, or of each channel's own: rms | relative
normalize: true   # scale every frame and image to unit norm; false keeps volts and conductivities
subset: null      # score only the first so many phantoms of each split; null is all, and 2000 of train
seed: 0

# Keeping runs
runs_dir: runs
force: false      # run again what is already finished
name: null        # null names a run after its settings
tags: {}          # +tags.note=first-try
report: null      # a folder to export to when the sweep ends

# What presets set
grids: []         # sweeps, each written as on the command line
includes: []      # other presets to run, each with its own settings

hydra:
  job:
    name: eitrbf
  run:
    dir: ${runs_dir}/hydra/${now:%Y-%m-%d_%H-%M-%S-%f}
  sweep:
    dir: ${hydra.run.dir}
