# The Kuopio Tomography Challenge 2023: see docs/ktc2023.md.
kind: ktc2023
name: ktc2023
path: ???  # The folder that holds evaluation_datasets/ or TrainingData/.
levels: [1, 2, 3, 4, 5, 6, 7]
train: 40000  # Simulated scenes.
centres: 3000  # Of each level's RBF network.
fits: 300  # Of shapes to each target, in the search that follows the network.
first_dropped: 1  # Where a level's missing electrodes begin. Only the training layout has data for others.
