# Pairs with four electrodes between them.
defaults:
  - paper

name: skip4
drive_skip: 4
sense_skip: 4
