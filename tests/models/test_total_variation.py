"""The parts of `model=tv` against plain dense algebra, and its result against a general optimiser."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize

from eitrbf import evaluate, simulate
from eitrbf.models.baselines.banded import PenalisedLeastSquares
from eitrbf.models.baselines.linearisation import Linearisation


def test_the_banded_solution_is_that_of_the_normal_equations():
    rng = np.random.default_rng(0)
    terms = sparse.vstack([sparse.random_array((40, 30), density=0.07, rng=rng), sparse.eye_array(30)], "csr")
    jacobian, targets, weights = rng.normal(size=(8, 30)), rng.normal(size=8), 10 ** rng.uniform(-3, 1, 70)
    normal = jacobian.T @ jacobian + terms.T @ (weights[:, None] * terms.toarray())
    np.testing.assert_allclose(
        PenalisedLeastSquares(terms).solve(jacobian, targets, weights),
        np.linalg.solve(normal, jacobian.T @ targets),
        atol=1e-9,
    )


@pytest.mark.parametrize("data", ["data=smoke", "data=chest"])
def test_the_linearisation_is_that_of_the_forward_model(data):
    linear = Linearisation.of(simulate(data, "data.train=100", "data.test=2"))
    image = np.random.default_rng(0).uniform(0.5, 2, len(linear.mesh.triangles))
    voltages = linear.model.voltages(linear.to_fine @ image)
    slope = linear.scaling.slope(voltages, linear.model.jacobian(linear.to_fine @ image) @ linear.to_fine)
    frame, whitened = linear.at(image)
    np.testing.assert_allclose(frame, linear.scaling(voltages), atol=1e-9)
    np.testing.assert_allclose(whitened, linear.whitening.T @ slope, atol=1e-9)


def test_the_usual_iterations_come_near_the_minimum(configured):
    dataset = simulate("data=smoke", "data.train=20", "data.image_rings=6")
    model = configured("tv")
    evaluate(model, dataset, test_noise=[0.02], subset=1)
    inverse = model.predictor_
    linear, mesh = inverse.linearisation, inverse.linearisation.mesh
    frame = dataset.frames("test", 0.02)[0]
    one, other = mesh.neighbours.T
    identity = np.eye(len(mesh.triangles))
    terms = np.vstack([identity[one] - identity[other], identity])
    sizes = inverse.weight * np.append(mesh.edge_lengths(mesh.interior_edges), mesh.areas)

    def objective(log):
        predicted, slope = linear.at(np.exp(log))
        misfit = (predicted - frame) @ linear.whitening
        lengths = np.hypot(terms @ log, 0.02)
        gradient = 2 * misfit @ slope * np.exp(log) / len(frame) + (sizes * (terms @ log) / lengths) @ terms
        return misfit @ misfit / len(frame) + sizes @ lengths, gradient

    found = np.log1p(inverse.changes(frame[None])[0])
    least = minimize(
        objective, found, jac=True, method="L-BFGS-B", options={"gtol": 0, "ftol": 0, "maxfun": 300}
    )
    assert objective(found)[0] < 1.01 * least.fun
