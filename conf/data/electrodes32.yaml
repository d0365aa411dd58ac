# Thirty-two electrodes: 928 values a frame.
defaults:
  - paper

name: electrodes32
electrodes: 32
