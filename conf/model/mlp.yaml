# scikit-learn's multilayer perceptron.
_target_: eitrbf.models.baselines.mlp.MLP
hidden: [512, 512]
epochs: 100
tuned_inputs: false
random_state: ${seed}
