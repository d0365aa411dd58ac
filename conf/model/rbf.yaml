# The paper's network. config.yaml explains the keys.
_target_: eitrbf.models.rbf.RBFRegressor
reg: ${reg}
width: ${width}
b: ${b}
k: ${k}
lam: ${lam}
lam2: ${lam2}
radial: ${radial}
intercept: ${intercept}
random_state: ${seed}
