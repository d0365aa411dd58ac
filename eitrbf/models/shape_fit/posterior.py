"""Scenes that explain an observation: a random search for the posterior's modes, then draws from them."""

from functools import reduce

import numpy as np
from scipy.special import softmax

from eitrbf.instruments.ktc2023.whitening import Observation
from eitrbf.models.shape_fit.fit import Fit, fit_scene
from eitrbf.models.shape_fit.moves import Moves, read_objects, untangled
from eitrbf.phantoms.scenes import EMPTY
from eitrbf.physics.empty_disc import EmptyDisc
from eitrbf.physics.outlines import Scene

_THRESHOLD = 0.4  # Starting images are blurred, so one half would shrink or lose small objects.
_SEARCHES = 3
_SAME_PLACE = 0.07  # Fits with the same labels and styles are one mode if all centres are this near.
_TEMPERATURE = 2.0  # Evidence is divided by this, because the model of the errors is itself rough.


def first_fit(tank: EmptyDisc, observation: Observation, chances: np.ndarray) -> Fit:
    """The fit that starts from the objects in the starting image."""
    return fit_scene(tank, observation, untangled(read_objects(chances, _THRESHOLD)) or EMPTY)


def find_modes(
    tank: EmptyDisc,
    observation: Observation,
    chances: np.ndarray,
    first: Fit,
    fits: int,
    rng: np.random.Generator,
) -> list[Fit]:
    """The distinct results of `fits` tries, best first.

    One search can get caught in a wrong arrangement, so several set out apart before they pool their finds.
    """
    moves = Moves(tank, observation, chances, rng)

    def search(modes: list[Fit], tries: int) -> list[Fit]:
        for _ in range(tries):
            # By rank, as the evidence of rough fits differs by far more than it says about their promise.
            parent = modes[min(int(rng.pareto(1) * 2), len(modes) - 1)]
            if (start := untangled(moves.propose(parent))) is not None:
                modes = _with(modes, fit_scene(tank, observation, start))
        return modes

    apart = fits // (_SEARCHES + 1)
    found = [mode for _ in range(_SEARCHES) for mode in search([first], apart)]
    return search(reduce(_with, found, [first]), fits - _SEARCHES * apart)


def draw_scenes(
    tank: EmptyDisc, observation: Observation, modes: list[Fit], count: int, rng: np.random.Generator
) -> list[Scene]:
    """Rough draws from the posterior: a mode is fitted again with fresh noise on the data and the prior."""
    shares = softmax([mode.log_evidence / _TEMPERATURE for mode in modes])
    scenes = []
    for index in np.searchsorted(shares.cumsum(), (np.arange(count) + 0.5) / count):
        mode = modes[index]
        noisy = Observation(
            observation.values + rng.standard_normal(len(observation.values)), observation.design
        )
        scenes.append(fit_scene(tank, noisy, mode.scene, rng.standard_normal(mode.scene.values.size)).scene)
    return scenes


def _with(modes: list[Fit], fit: Fit) -> list[Fit]:
    """The modes, best first, with `fit` among them unless a better fit of its mode is there."""
    twins = [mode for mode in modes if _same(mode.scene, fit.scene)]
    if any(twin.log_evidence >= fit.log_evidence for twin in twins):
        return modes
    return sorted([fit, *(mode for mode in modes if mode not in twins)], key=lambda mode: -mode.log_evidence)


def _same(first: Scene, second: Scene) -> bool:
    if len(first) != len(second):
        return False
    alike = (first.labels[:, None] == second.labels) & (first.styles[:, None] == second.styles)
    near = np.abs(first.centres[:, None] - second.centres) < _SAME_PLACE
    return bool((alike & near).any(axis=1).all())
