kind: simulated
name: paper

outline: disc            # disc, thorax, or a file of corners or a mesh: see docs/own-body.md
electrodes: 16           # number 1 at the top, clockwise; or a file of their places
protocol: null           # a file that lists the measurements; null is the pairs below
electrode_width: 3.75    # degrees, where the whole wall has 360
contact_impedance: 0.01
current: 0.01            # amperes
drive_skip: 0            # electrodes between those of a pair; 0 is adjacent
sense_skip: 0
rotating: false          # list each drive's values from its own electrode, not from the first
rings: 24                # 4 x 24^2 = 2304 triangles to simulate on
image_rings: 12          # 576 triangles in an image

shapes: [circle]         # any of circle, ellipse, polygon
radius: [0.1, 0.25]
conductivity: [10, 20]   # the background is 1
resistive: 0.0           # share of inclusions that take 1 / conductivity
phantoms: null           # your own function in place of those four keys: {_target_: module.function}

train: 8000              # half with one inclusion, half with two
test: 2000               # likewise
validation: null         # likewise, to choose settings on; null is half of test
triple: 1000             # three inclusions
shifted: []              # more test sets: ellipses, polygons, resistive, contact, displaced, fine
shifted_size: 500
