# The paper's variant with ellipses for circles.
defaults:
  - paper

name: ellipses
shapes: [ellipse]
