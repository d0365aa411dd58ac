"""Fits a few ellipses to a tank's frame through the finite element model, many such problems at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eitrbf.phantoms import inclusions
from eitrbf.phantoms.contrast import STRONGEST, from_strength

# An ellipse's parameters. The two of its elongation are as in `physics/regions.py`, and its strength is
# (σ − 1) / (σ + 1). An absent ellipse has no strength.
PARAMETERS = 6
X, Y, LOG_RADIUS, ALONG, ASKEW, STRENGTH = range(PARAMETERS)
_BEYOND = 1.1  # A middle may lie this far out, as a share of the body's reach.
_LOWEST = np.array([-np.inf, -np.inf, np.log(0.02), -2.5, -2.5, -STRONGEST])
_HIGHEST = np.array([np.inf, np.inf, np.log(2.0), 2.5, 2.5, STRONGEST])
# For the derivatives. Smaller steps would see the mesh's triangles.
_STEPS = np.array([0.01, 0.01, 0.03, 0.05, 0.05, -0.03])
# Where a frame cannot tell, an object stays round and as strong as metal or plastic. One unit of χ² for these:
_PRIOR_SPREADS = np.array([np.inf, np.inf, np.inf, 0.4, 0.4, 0.4])
# What a model gets wrong about a real tank is of unknown size, and has only about so many independent parts.
INDEPENDENT = 20
CHANCE = 30.0
_MOST_STEPS = 15
_SETTLED = 0.02  # The share of χ² that a step must remove for another to follow.
_DAMPINGS = np.array([1e-4, 0.03, 1.0])  # Tried together.

# Phantoms (k, objects, 7) and the problem (k,) of each -> their residuals (k, M), in standard deviations.
Residuals = Callable[[np.ndarray, np.ndarray], np.ndarray]


def unexplained(squares: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The χ² beyond that of the noise. It is never less than what chance leaves."""
    return np.maximum(squares - noise, 0) + CHANCE


@dataclass(frozen=True, eq=False)
class Scenes:
    ellipses: np.ndarray  # (n, objects, 6)
    free: np.ndarray  # (n, objects, 6): the parameters that are fitted
    is_smooth: np.ndarray  # (n,): whether they fade towards their rims

    def phantoms(self, ellipses: np.ndarray, scenes: np.ndarray) -> np.ndarray:
        """Those `scenes` (k,) with other parameters (k, objects, 6), as in `phantoms/inclusions.py`."""
        elongations = ellipses[..., ALONG] + 1j * ellipses[..., ASKEW]
        radii = np.exp(ellipses[..., LOG_RADIUS]) * self.free[scenes, :, X]
        phantoms = np.empty((*radii.shape, len(inclusions.COLUMNS)))
        phantoms[..., [inclusions.X, inclusions.Y]] = ellipses[..., [X, Y]]
        phantoms[..., inclusions.A] = radii * np.exp(np.abs(elongations) / 2)
        phantoms[..., inclusions.B] = radii * np.exp(-np.abs(elongations) / 2)
        phantoms[..., inclusions.ANGLE] = np.angle(elongations) / 2
        phantoms[..., inclusions.SIDES] = np.where(self.is_smooth[scenes, None], inclusions.SMOOTH, 0)
        phantoms[..., inclusions.CONDUCTIVITY] = from_strength(ellipses[..., STRENGTH])
        return phantoms


def fit_ellipses(
    start: Scenes, residuals: Residuals, noise: np.ndarray, reach: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The fitted phantoms (n, objects, 7) and their χ² (n,), of which `noise` (n,) is what noise accounts for.

    Levenberg-Marquardt minimises INDEPENDENT × log(`unexplained`) + the prior's χ².
    The body lies within ± `reach` (2,).
    """
    ellipses = start.ellipses.copy()
    count = len(ellipses)
    usual = np.zeros_like(ellipses)
    usual[..., STRENGTH] = np.where(start.is_smooth[:, None], 0, STRONGEST * np.sign(ellipses[..., STRENGTH]))
    stiffness = start.free / _PRIOR_SPREADS**2

    def cost(trials: np.ndarray, errors: np.ndarray, scenes: np.ndarray) -> np.ndarray:
        prior = np.sum(stiffness[scenes] * (trials - usual[scenes]) ** 2, axis=(1, 2))
        return np.vecdot(errors, errors) + trust[scenes] * prior

    active = np.arange(count)
    errors = residuals(start.phantoms(ellipses, active), active)
    for _ in range(_MOST_STEPS):
        trust = unexplained(np.vecdot(errors, errors), noise) / INDEPENDENT  # In the prior.
        slopes = _slopes(start, ellipses[active], active, errors[active], residuals)
        prior = trust[active, None] * stiffness[active].reshape(len(active), -1)
        curvature = slopes @ slopes.mT
        downhill = np.einsum("kpm,km->kp", slopes, -errors[active])
        downhill += prior * (usual - ellipses)[active].reshape(prior.shape)
        diagonals = prior + _DAMPINGS[:, None, None] * (np.diagonal(curvature, axis1=1, axis2=2) + 1)
        steps = np.linalg.solve(
            curvature + diagonals[..., None] * np.eye(prior.shape[1]), downhill[..., None]
        )

        trials = ellipses[active] + steps.reshape(len(_DAMPINGS), *ellipses[active].shape)
        trials = trials.clip(_LOWEST, _HIGHEST).reshape(-1, *ellipses.shape[1:])
        trials[..., [X, Y]] = trials[..., [X, Y]].clip(-_BEYOND * reach, _BEYOND * reach)
        scenes = np.tile(active, len(_DAMPINGS))
        new_errors = residuals(start.phantoms(trials, scenes), scenes)
        costs = cost(trials, new_errors, scenes)
        best = costs.reshape(len(_DAMPINGS), -1).argmin(axis=0) * len(active) + np.arange(len(active))
        gains = 1 - costs[best] / cost(ellipses[active], errors[active], active)
        ellipses[active[gains > 0]] = trials[best[gains > 0]]
        errors[active[gains > 0]] = new_errors[best[gains > 0]]
        active = active[gains > _SETTLED]
        if not active.size:
            break
    return start.phantoms(ellipses, np.arange(count)), np.vecdot(errors, errors)


def _slopes(
    start: Scenes, ellipses: np.ndarray, scenes: np.ndarray, errors: np.ndarray, residuals: Residuals
) -> np.ndarray:
    """(k, objects × 6, M): the derivatives of the `errors` (k, M), and zero for what is not free."""
    row, ellipse, parameter = np.nonzero(start.free[scenes])
    moved = ellipses[row]
    places = np.arange(len(row)), ellipse, parameter
    steps = _STEPS[parameter] * np.where(parameter == STRENGTH, moved[places], 1)  # Towards water.
    moved[places] += steps
    slopes = np.zeros((*ellipses.shape, errors.shape[1]))
    changed = residuals(start.phantoms(moved, scenes[row]), scenes[row])
    slopes[row, ellipse, parameter] = (changed - errors[row]) / (steps[:, None] + 1e-12)
    return slopes.reshape(len(ellipses), -1, errors.shape[1])
