"""A random search for the modes of the posterior, for many frames in step."""

from collections.abc import Iterator
from functools import reduce
from itertools import islice

import numpy as np

from eitrbf.models.shape_fit.fit import Fit, fit_scenes
from eitrbf.models.shape_fit.likelihood import NOISE
from eitrbf.models.shape_fit.moves import Moves
from eitrbf.models.shape_fit.posterior import Posterior
from eitrbf.models.shape_fit.things import Thing, as_arrays
from eitrbf.physics.outlines import LOG_RADIUS, X, Y
from eitrbf.seeds import generator

_TRIES = 3  # For each frame at a time.
_SIMPLER = 0  # This one of them starts from fewer objects than the best scene has.
# One long search can get caught in a wrong arrangement. With so many rounds, each of the tries keeps to its own
# finds for the first half.
_LONG = 16
_PERSISTENCE = 4  # A frame gets up to so many times its fits while they leave more than the noise,
_PATIENCE = 0.5  # unless that share of its fits in a row has gained nothing,
_LEAST_PATIENCE = 4  # and at least so many rounds.
_GAIN = 3.0  # Of the evidence.
_SAME_PLACE = 0.07  # Fits of the same kinds are one mode if all centres are this near.
_CROWDED = 3.0  # Objects start with less crowding than this,
_SHRINKINGS = 6  # or after so many shrinkings
_SHRINKING = 0.12  # of their log radius.
_MOST_DRAWS = 20  # For a scene that the prior allows.


class _Search:
    """That of one frame."""

    def __init__(self, moves: Moves) -> None:
        self.moves = moves
        self.finds: list[list[Fit]] = [[] for _ in range(_TRIES)]  # The modes, best first, for each try.
        self._record = -np.inf
        self._idle = 0
        self._waiting: dict[Fit, Iterator[list[Thing]]] = {}

    @property
    def modes(self) -> list[Fit]:
        first, *others = self.finds
        return reduce(_with, (fit for find in others if find is not first for fit in find), first)

    def idle_rounds(self) -> int:
        """Since the best evidence last gained. It is called once a round."""
        best = max(modes[0].log_evidence for modes in self.finds)
        self._idle += 1
        if best > self._record + _GAIN:
            self._record = best
            self._idle = 0
        return self._idle

    def proposals(self, find: int) -> Iterator[list[Thing]]:
        # By rank, as the evidence of rough fits differs by far more than it says about their promise.
        modes = self.finds[find]
        fewer = sorted({mode.objects for mode in modes if 0 < mode.objects < modes[0].objects})
        if find == _SIMPLER and fewer:
            # Further objects can make up for a wrong shape, and then hide that a simpler scene would do.
            objects = self.moves.rng.choice(fewer)
            modes = [mode for mode in modes if mode.objects == objects]
        parent = modes[min(int(self.moves.rng.pareto(1.5)), len(modes) - 1)]
        if parent not in self._waiting:
            self._waiting[parent] = self.moves.changed(parent)
        return self._waiting[parent]


def find_modes(
    posterior: Posterior, changes: dict[int, np.ndarray], fits: int, seed: int
) -> dict[int, list[Fit]]:
    """The distinct fits of some frames, best first. `changes` has those of their starting images, each (E,).

    Every frame meets the same random numbers, so its result does not depend on the others.
    """
    searches = {
        frame: _Search(Moves(posterior, frame, change, generator(seed, "shape search")))
        for frame, change in changes.items()
    }
    starts = [(frame, scene) for frame, search in searches.items() for scene in search.moves.starts()]
    starts = [(frame, scene) for frame, scene in starts if _is_allowed(posterior, scene)]
    first_fits = _fitted(posterior, starts, np.full(len(starts), -np.inf))
    for (frame, _), fit in zip(starts, first_fits, strict=True):
        searches[frame].finds = [_with(searches[frame].finds[0], fit)] * _TRIES

    rounds = -(-fits // _TRIES)
    patience = max(_LEAST_PATIENCE, _PATIENCE * rounds)
    for number in range(_PERSISTENCE * rounds):
        is_apart = rounds >= _LONG and number < rounds // 2
        tries = []
        for frame, search in searches.items():
            if not is_apart:
                search.finds = [search.modes] * _TRIES
            is_gaining = search.idle_rounds() < patience
            is_unexplained = posterior.unexplained(search.finds[0][0].trial).residual > NOISE
            if number < rounds or (is_gaining and is_unexplained):
                tries += [(frame, find) for find in range(_TRIES)]
        if not tries:
            break
        starts = [(frame, _allowed(posterior, searches[frame].proposals(find))) for frame, find in tries]
        rivals = np.array([searches[frame].finds[find][0].log_posterior for frame, find in tries])
        for (frame, find), fit in zip(tries, _fitted(posterior, starts, rivals), strict=True):
            finds = searches[frame].finds
            finds[find] = _with(finds[find], fit)
    return {frame: search.modes for frame, search in searches.items()}


def _is_allowed(posterior: Posterior, things: list[Thing]) -> bool:
    prior = posterior.prior
    if len(things) > prior.shape[0]:
        return False
    shares = prior.kind_shares[:, [thing.kind for thing in things]].prod(axis=1)
    return bool(shares @ prior.count_shares[:, len(things)] > 0)


def _allowed(posterior: Posterior, proposals: Iterator[list[Thing]]) -> list[Thing]:
    return next((scene for scene in islice(proposals, _MOST_DRAWS) if _is_allowed(posterior, scene)), [])


def _fitted(posterior: Posterior, starts: list[tuple[int, list[Thing]]], rivals: np.ndarray) -> list[Fit]:
    prior = posterior.prior
    kinds, values = as_arrays([things for _, things in starts], prior)
    for _ in range(_SHRINKINGS):
        is_crowded = prior.room.crowding(prior.scenes(kinds, values)) > _CROWDED
        if not is_crowded.any():
            break
        values[is_crowded, LOG_RADIUS] -= _SHRINKING
    frames = np.array([frame for frame, _ in starts])
    return fit_scenes(posterior, posterior.tried(frames, kinds, values), rivals)


def _with(modes: list[Fit], fit: Fit) -> list[Fit]:
    """The modes, best first, with `fit` among them unless a better fit of its mode is there."""
    if fit in modes:
        return modes
    twins = [mode for mode in modes if _same(mode, fit)]
    if any(twin.log_evidence >= fit.log_evidence for twin in twins):
        return modes
    return sorted([fit, *(mode for mode in modes if mode not in twins)], key=lambda mode: -mode.log_evidence)


def _same(first: Fit, second: Fit) -> bool:
    one = first.trial
    other = second.trial
    if sorted(one.kinds.tolist()) != sorted(other.kinds.tolist()):
        return False
    distances = np.linalg.norm(one.values[:, None, [X, Y]] - other.values[:, [X, Y]], axis=2)
    return bool(((one.kinds[:, None] == other.kinds) & (distances < _SAME_PLACE)).any(axis=1).all())
