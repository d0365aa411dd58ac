"""Starting points for fits: the objects of another method's image, and changes to a scene that was fitted before."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from eitrbf.models.shape_fit.fit import Fit
from eitrbf.models.shape_fit.likelihood import NOISE
from eitrbf.models.shape_fit.posterior import Posterior
from eitrbf.models.shape_fit.prior import Prior
from eitrbf.phantoms.inclusions import SMOOTH
from eitrbf.physics.outlines import (
    ANGLE,
    LOG_CONTRAST,
    LOG_RADIUS,
    METAL,
    PLASTIC,
    STRETCH_X,
    STRETCH_Y,
    X,
    Y,
)
from eitrbf.physics.regions import find_regions

_LEVELS = (0.35, 0.15, 0.65)  # Of an image's peak. The lower joins objects, and the higher parts them.
_FAINT = 0.6  # An image with a lower peak may be of weak objects, or of smooth changes.
_SMOOTH_REACH = 2.0  # The radius of such a change, over that of the object that it shows as.
_NEW_RADIUS = 0.08
_ELBOW_ROOM = 0.08  # Between a new object's centre and any outline.
_UNSEEN = 0.02  # The chance of an object where the image shows none, against that at its peak.
_RESHAPES = 3  # Moves that give an object another shape,
_RESHAPING = 20.0  # and the weight of each where such shapes are common or the fit is poor.
_TURNS = 4  # At which a shape is tried.
_NEAR = 0.4  # Kinds of less `_nearness` are not tried so.
_STRETCHED = 0.05  # Kinds whose stretch varies less are round.
_WITHIN = 2.0  # A value starts within so many standard deviations of its kind's mean.


class Thing(NamedTuple):
    kind: int
    values: np.ndarray  # (P,)

    @property
    def centre(self) -> complex:
        return complex(self.values[X], self.values[Y])

    @property
    def radius(self) -> float:
        return float(np.exp(self.values[LOG_RADIUS]))


def as_arrays(scenes: list[list[Thing]], prior: Prior) -> tuple[np.ndarray, np.ndarray]:
    """Their kinds (k, K) and values (k, K, P)."""
    kinds = np.zeros((len(scenes), prior.shape[0]), int)
    values = np.zeros((len(scenes), *prior.shape))
    for row, things in enumerate(scenes):
        for place, thing in enumerate(things):
            kinds[row, place], values[row, place] = thing
    return kinds, values


def _beyond(fit: Fit, residuals: np.ndarray) -> np.ndarray:
    """(..., R), weighted as in that fit, less what its objects would take up by giving way."""
    roots = np.sqrt(fit.trial.weights)
    slopes = fit.slopes * roots
    weighted = residuals * roots
    return weighted - weighted @ slopes.T @ np.linalg.solve(slopes @ slopes.T + np.eye(len(slopes)), slopes)


class Moves:
    """For one frame, whose starting image has the `changes` (E,)."""

    def __init__(
        self, posterior: Posterior, frame: int, changes: np.ndarray, rng: np.random.Generator
    ) -> None:
        self._posterior = posterior
        self._prior = posterior.prior
        self._frame = frame
        self._changes = changes
        self._peak = float(np.abs(changes).max()) + 1e-12
        self.rng = rng
        is_stretched = self._prior.free[:, STRETCH_X] & (self._prior.gaussians[1][:, STRETCH_X] > _STRETCHED)
        self._is_shaped = (self._prior.sides > 0) | is_stretched  # (Q,): the kinds that have a direction

    def starts(self) -> list[list[Thing]]:
        """No object, and what the image shows at each level where that is another number of objects."""
        scenes = {len(things): things for things in map(self._shown, _LEVELS[::-1])}
        starts = list((scenes | {0: []}).values())
        if self._peak < _FAINT and (things := self._shown(_LEVELS[0])):
            starts.append([self._weakened(thing) for thing in things])
            if (self._prior.sides == SMOOTH).any():
                starts.append(self._smoothed(things))
        return starts

    def changed(self, fit: Fit) -> Iterator[list[Thing]]:
        """Without end: scenes that differ from the fitted one in one or two objects, the promising ones first."""
        things = [Thing(*each) for each in zip(fit.trial.kinds, fit.trial.values, strict=True) if each[0]]
        moves: list[tuple[float, Callable[[], list[Thing]]]] = [
            (1, lambda: [*things, self._wanted(fit, things)]),
            (1, lambda: [*things, self._seen(things)]),
            (0.3, lambda: self._shown(self.rng.uniform(min(_LEVELS), max(_LEVELS)))),
        ]
        for place, thing in enumerate(things):
            moves += self._moves_of(thing, things[:place] + things[place + 1 :])
        if things:
            reshaped = self._reshaped(fit, things)
            is_unexplained = self._posterior.unexplained(fit.trial).residual > NOISE
            weight = _RESHAPING * (1 if is_unexplained else self._prior.shares[self._is_shaped].sum())
            moves += [(weight, partial(next, reshaped, things))] * _RESHAPES
        is_smooth = any(self._prior.sides[thing.kind] == SMOOTH for thing in things)
        of_its_sort = self._smoothed if is_smooth else list
        yield of_its_sort([*things, self._wanted(fit, things)])
        weights = np.array([weight for weight, _ in moves])
        while True:
            for move in np.argsort(self.rng.exponential(size=len(moves)) / weights):
                yield of_its_sort(moves[move][1]())

    def _moves_of(self, thing: Thing, others: list[Thing]) -> list[tuple[float, Callable[[], list[Thing]]]]:
        """Each with its weight."""
        prior = self._prior
        moves: list[tuple[float, Callable[[], list[Thing]]]] = [
            (1.5, lambda: others),
            (0.5, lambda: [*others, self._seen(others)]),
            (0.3, lambda: [*others, self._rounded(thing)]),
            (1.5, lambda: [*others, *self._split(thing)]),
        ]
        if others:
            moves.append((0.7, lambda: self._merged(thing, others)))
        nearness = self._nearness(thing)
        for kind in np.flatnonzero(nearness).tolist():
            if kind != thing.kind:
                weight = (1 if self._is_shaped[kind] else 4) * np.sqrt(prior.shares[kind]) * nearness[kind]
                moves.append((weight, partial(self._restyled, thing, kind, others)))
        return moves

    def _nearness(self, thing: Thing) -> np.ndarray:
        """(Q,): how well each kind suits its contrast, up to 1. It is 0 for those that it cannot become."""
        means, spreads = (each[:, LOG_CONTRAST] for each in self._prior.gaussians)
        is_like = (self._kind_shares(self._prior.labels[thing.kind]) > 0) & (
            self._prior.sides[thing.kind] != SMOOTH
        )
        return is_like / (1 + ((thing.values[LOG_CONTRAST] - means) / spreads) ** 2 / 4)

    def _reshaped(self, fit: Fit, things: list[Thing]) -> Iterator[list[Thing]]:
        """Scenes in which one object is a polygon or an ellipse, turned as suits the residual. The best is first.

        A few solves of each show what a fit would gain, and a fit takes a hundred.
        """
        prior = self._prior
        options = [
            [*things[:place], self._turned(kind, thing, turn), *things[place + 1 :]]
            for place, thing in enumerate(things)
            for kind in np.flatnonzero(self._is_shaped & (self._nearness(thing) > _NEAR)).tolist()
            for turn in np.arange(_TURNS) / _TURNS
        ]
        if not options:
            return
        kinds, values = as_arrays(options, prior)
        trials = self._posterior.tried(np.full(len(options), self._frame), kinds, values)
        left = _beyond(fit, trials.residuals)
        scores = prior.log_arrangement(kinds, values) - np.vecdot(left, left) / 2
        scores = np.where(np.isfinite(trials.logs), scores, -np.inf).reshape(-1, _TURNS)
        for option in np.argsort(-scores.max(axis=1)):
            yield options[option * _TURNS + scores[option].argmax()]

    def _turned(self, kind: int, thing: Thing, share: float) -> Thing:
        """As an object of that kind, which is turned by a share of the angle after which it repeats."""
        values = self._disc(kind, thing.centre, thing.radius).values
        values[[LOG_RADIUS, LOG_CONTRAST]] = thing.values[[LOG_RADIUS, LOG_CONTRAST]]
        if sides := self._prior.sides[kind]:
            values[ANGLE] = 2 * np.pi * share / sides
        else:
            stretch = self._prior.gaussians[1][kind, STRETCH_X] * np.exp(2j * np.pi * share)
            values[[STRETCH_X, STRETCH_Y]] = stretch.real, stretch.imag
        return Thing(kind, values)

    def _shown(self, level: float) -> list[Thing]:
        """A disc of the commonest kind for each region of the image."""
        regions = find_regions(self._changes[None], self._posterior.physics.mesh, level)
        things = []
        for area, value, centre, _ in zip(*(part[0, : regions.counts[0]] for part in regions), strict=True):
            kind = int(self._kind_shares(METAL if value > 0 else PLASTIC).argmax())
            things.append(self._disc(kind, centre, np.sqrt(area * abs(value) / self._peak / np.pi)))
        return things

    def _weakened(self, thing: Thing) -> Thing:
        """With the image's own contrast, and of the commonest kind that suits that."""
        thing = Thing(thing.kind, thing.values.copy())
        thing.values[LOG_CONTRAST] = -self._peak
        kind = np.argmax(self._nearness(thing) ** 2 * self._prior.shares)
        return self._of_kind(int(kind), thing.values)

    def _smoothed(self, things: list[Thing]) -> list[Thing]:
        """With a smooth change for each solid object, since a scene does not hold both."""
        prior = self._prior
        smoothed = []
        for thing in things:
            kinds = (prior.sides == SMOOTH) & (prior.labels == prior.labels[thing.kind])
            if kinds.any() and not kinds[thing.kind]:
                thing = self._disc(
                    int(np.argmax(kinds * prior.shares)), thing.centre, _SMOOTH_REACH * thing.radius
                )
                thing.values[LOG_CONTRAST] = -self._peak / len(things)
            smoothed.append(thing)
        return smoothed

    def _wanted(self, fit: Fit, things: list[Thing]) -> Thing:
        """A small object where one would explain most of the residual, if the others gave way."""
        points, signals, *_ = self._posterior.physics.errors
        signals = _beyond(fit, self._posterior.likelihood.project(signals, np.full(len(points), self._frame)))
        matches = -signals @ _beyond(fit, fit.trial.residuals) / (np.linalg.norm(signals, axis=1) + 1e-300)
        labels = np.where(matches > 0, METAL, PLASTIC)
        shares = np.bincount(self._prior.labels, self._prior.shares)[labels]
        site = self._pick(matches**8 * np.sqrt(shares) * self._is_free(points, things))
        return self._disc(self._any_kind(labels[site]), points[site], _NEW_RADIUS)

    def _seen(self, things: list[Thing]) -> Thing:
        """An object where the starting image shows some chance of one."""
        points = self._posterior.physics.mesh.centroids @ [1, 1j]
        place = self._pick(
            (np.abs(self._changes) / self._peak + _UNSEEN) ** 2 * self._is_free(points, things)
        )
        label = METAL if self._changes[place] > 0 else PLASTIC
        return self._disc(self._any_kind(label), points[place], 1.5 * _NEW_RADIUS)

    def _restyled(self, thing: Thing, kind: int, others: list[Thing]) -> list[Thing]:
        return [*others, self._of_kind(kind, thing.values)]

    def _rounded(self, thing: Thing) -> Thing:
        nudge = 0.3 * thing.radius * complex(*self.rng.standard_normal(2))
        kind = self._any_kind(self._prior.labels[thing.kind])
        return self._disc(kind, thing.centre + nudge, 0.9 * thing.radius)

    def _split(self, thing: Thing) -> list[Thing]:
        """Two objects of its label, more often along its long axis."""
        scene = self._prior.scenes(np.array([thing.kind]), thing.values[None])
        spokes = scene.outlines[0] - thing.centre
        spoke = 0.8 * spokes[self._pick(np.abs(spokes) ** 8)]
        radius = min(0.8 * abs(spoke), 0.7 * thing.radius)
        return [
            self._disc(self._any_kind(scene.labels[0]), thing.centre + end, radius) for end in (spoke, -spoke)
        ]

    def _merged(self, thing: Thing, others: list[Thing]) -> list[Thing]:
        """The scene with one object in place of it and its nearest neighbour."""
        nearest, *rest = sorted(others, key=lambda other: abs(other.centre - thing.centre))
        areas = np.array([thing.radius, nearest.radius]) ** 2
        centre = np.average([thing.centre, nearest.centre], weights=areas)
        label = self._prior.labels[(thing, nearest)[areas.argmax()].kind]
        return [*rest, self._disc(self._any_kind(label), centre, np.sqrt(areas.sum()))]

    def _disc(self, kind: int, centre: complex, radius: float) -> Thing:
        values = self._prior.gaussians[0][kind].copy()
        values[[X, Y, LOG_RADIUS]] = centre.real, centre.imag, np.log(radius)
        return self._of_kind(kind, values)

    def _of_kind(self, kind: int, values: np.ndarray) -> Thing:
        means, spreads = (each[kind] for each in self._prior.gaussians)
        limited = values.clip(means - _WITHIN * spreads, means + _WITHIN * spreads)
        limited[ANGLE] = self.rng.uniform(0, 2 * np.pi)
        return Thing(kind, limited * self._prior.free[kind])

    def _kind_shares(self, label: int) -> np.ndarray:
        return self._prior.shares * (self._prior.labels == label) * (self._prior.sides != SMOOTH)

    def _any_kind(self, label: int) -> int:
        return self._pick(self._kind_shares(label))

    def _is_free(self, points: np.ndarray, things: list[Thing]) -> np.ndarray:
        """Which points have room for the centre of another object."""
        is_free = self._prior.room.wall_distance(points) > self._prior.room.clearance + _ELBOW_ROOM
        if things:
            scene = self._prior.scenes(*map(np.array, zip(*things, strict=True)))
            is_free &= scene.depths(points).max(axis=0) < -_ELBOW_ROOM
        return is_free

    def _pick(self, weights: np.ndarray) -> int:
        totals = np.cumsum(weights + 1e-300)
        return int(np.searchsorted(totals, self.rng.random() * totals[-1]))
