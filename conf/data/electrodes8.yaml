# Eight electrodes: 40 values a frame.
defaults:
  - paper

name: electrodes8
electrodes: 8
