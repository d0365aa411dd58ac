# A small set for tests and first tries.
defaults:
  - paper

name: smoke
train: 400
test: 100
triple: 50
shifted_size: 25
