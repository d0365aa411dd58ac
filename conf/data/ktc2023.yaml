# The Kuopio Tomography Challenge 2023: see docs/ktc2023.md.
kind: ktc2023
name: ktc2023
path: ???  # The folder that holds evaluation_datasets/ or TrainingData/.
levels: [1, 2, 3, 4, 5, 6, 7]
train: 40000  # Simulated phantoms.
centres: 3000  # Of each level's RBF network.
steps: 3000  # Of each Markov chain that refines the network's image.
