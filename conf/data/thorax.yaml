# pyEIT's thorax outline: 465 triangles in an image, 1860 to simulate on.
defaults:
  - paper

name: thorax
outline: thorax
