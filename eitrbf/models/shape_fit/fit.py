"""The most probable shapes near a given scene, by Levenberg-Marquardt, and the evidence for them."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import linalg

from eitrbf.instruments.ktc2023.whitening import Observation
from eitrbf.phantoms.scenes import MEAN, SPREADS, log_share
from eitrbf.physics.empty_disc import EmptyDisc
from eitrbf.physics.outlines import LOG_CONTRAST, Scene
from eitrbf.physics.scattering import Scattering

# Outlines are pushed back beyond this radius and within this gap, with this standard deviation.
_WALL = 0.94
_GAP = 0.05
_GIVE = 0.01
_MOST_STEPS = 40
_SETTLED = 0.05  # Fall in cost, which is in nats, below which a fit stops.


@dataclass(frozen=True, eq=False)
class Fit:
    scene: Scene
    log_evidence: float  # Of this mode of the posterior, by Laplace's method, up to a constant.
    residual: np.ndarray  # (m,): the observation minus its prediction.
    jacobian: np.ndarray  # (m, n P): of the prediction, by the values in prior standard deviations.


def solvable(scene: Scene) -> bool:
    """Whether the boundary elements can be trusted with this scene."""
    return bool((scene.values[:, LOG_CONTRAST] < -0.5).all()) and scene.fits(wall=0.98, gap=0.005)


class _Point:
    """A scene's cost: minus its log posterior density. `deviations` are (values − MEAN) / SPREADS, flat."""

    def __init__(
        self, tank: EmptyDisc, observation: Observation, scene: Scene, prior_centre: np.ndarray
    ) -> None:
        self.scene = scene
        self._design = observation.design
        self._scattering = Scattering(tank, scene)
        self.spreads = SPREADS[scene.styles]
        self.deviations = ((scene.values - MEAN) / self.spreads).ravel() - prior_centre
        self.residual = observation.values - observation.design @ self._scattering.change
        # A misfit above the noise counts as more noise. Poor scenes then stay simple, and flaws of the
        # model cannot pay for objects that are not there.
        count = len(self.residual)
        misfit = self.residual @ self.residual
        self._variance = max(1, misfit / count)
        self._intrusions, self._intrusion_slopes = _intrusions(scene)
        squares = misfit / self._variance + self.deviations @ self.deviations + (self._intrusions**2).sum()
        self.cost = (squares + count * np.log(self._variance)) / 2

    def linearise(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The prediction's Jacobian, and the cost's gradient and Gauss-Newton Hessian, by the deviations."""
        jacobian = self._design @ self._scattering.derivatives().T * self.spreads.ravel()
        slopes = self._intrusion_slopes * self.spreads.ravel()
        gradient = self.deviations - self.residual @ jacobian / self._variance + self._intrusions @ slopes
        hessian = jacobian.T @ jacobian / self._variance + slopes.T @ slopes + np.eye(len(gradient))
        return jacobian, gradient, hessian


def fit_scene(
    tank: EmptyDisc, observation: Observation, start: Scene, prior_centre: np.ndarray | None = None
) -> Fit:
    """`start` must be solvable. `prior_centre` (n P,) moves the prior's mean, in standard deviations."""
    centre = np.zeros(start.values.size) if prior_centre is None else prior_centre
    point = _Point(tank, observation, start, centre)
    jacobian, gradient, hessian = point.linearise()
    damping = 30.0
    for _ in range(_MOST_STEPS if len(start) else 0):
        step = -np.linalg.solve(hessian + damping * np.eye(len(hessian)), gradient)
        scene = point.scene.with_values(point.scene.values + point.spreads * step.reshape(len(start), -1))
        trial = _Point(tank, observation, scene, centre) if solvable(scene) else None
        if trial is None or not trial.cost < point.cost:
            damping = 5 * damping + 1
            continue
        gain = point.cost - trial.cost
        point = trial
        jacobian, gradient, hessian = point.linearise()
        if gain < _SETTLED:
            break
        damping /= 3
    log_volume = -np.log(np.diag(linalg.cholesky(hessian, check_finite=False))).sum()
    return Fit(point.scene, log_share(point.scene) - point.cost + log_volume, point.residual, jacobian)


def _intrusions(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """How far outline points are too near the wall or each other, in _GIVE, and the slopes by the values."""
    outlines = scene.outlines
    # Each is a depth, and for each point that it involves the object, the point and the way to more depth.
    found: list[tuple[float, list[tuple[int, int, complex]]]] = []
    for body, at in zip(*np.nonzero(np.abs(outlines) > _WALL), strict=True):
        found.append((abs(outlines[body, at]) - _WALL, [(body, at, np.sign(outlines[body, at]))]))
    for first, second in combinations(range(len(scene)), 2):
        gaps = outlines[first, :, None] - outlines[second]
        for i, j in zip(*np.nonzero(np.abs(gaps) < _GAP), strict=True):
            apart = np.sign(gaps[i, j])
            found.append((_GAP - abs(gaps[i, j]), [(first, i, -apart), (second, j, apart)]))
    slopes = np.zeros((len(found), *scene.values.shape))
    for row, (_, points) in enumerate(found):
        for body, at, deeper in points:
            slopes[row, body] = (scene.outline_derivatives[body, :, at] / deeper).real
    depths = np.array([depth for depth, _ in found])
    return depths / _GIVE, slopes.reshape(len(found), scene.values.size) / _GIVE
