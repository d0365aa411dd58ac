# Current between opposite electrodes, voltages between neighbours.
defaults:
  - paper

name: opposite
drive_skip: 7
