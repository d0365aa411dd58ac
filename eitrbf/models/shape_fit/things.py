"""Single objects, from which the search puts scenes together."""

from typing import NamedTuple

import numpy as np

from eitrbf.models.shape_fit.prior import Prior
from eitrbf.phantoms.inclusions import SMOOTH
from eitrbf.physics.outlines import ANGLE, LOG_CONTRAST, LOG_RADIUS, STRETCH_X, STRETCH_Y, X, Y

_ELBOW_ROOM = 0.08  # Between a new object's centre and any outline.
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


class Maker:
    """Makes objects that the prior allows, and chooses at random where it must."""

    def __init__(self, prior: Prior, rng: np.random.Generator) -> None:
        self._prior = prior
        self.rng = rng
        is_stretched = self._prior.free[:, STRETCH_X] & (self._prior.gaussians[1][:, STRETCH_X] > _STRETCHED)
        self.is_shaped = (self._prior.sides > 0) | is_stretched  # (Q,): the kinds that have a direction

    def disc(self, kind: int, centre: complex, radius: float) -> Thing:
        values = self._prior.gaussians[0][kind].copy()
        values[[X, Y, LOG_RADIUS]] = centre.real, centre.imag, np.log(radius)
        return self.of_kind(kind, values)

    def of_kind(self, kind: int, values: np.ndarray) -> Thing:
        means, spreads = (each[kind] for each in self._prior.gaussians)
        limited = values.clip(means - _WITHIN * spreads, means + _WITHIN * spreads)
        limited[ANGLE] = self.rng.uniform(0, 2 * np.pi)
        return Thing(kind, limited * self._prior.free[kind])

    def turned(self, kind: int, thing: Thing, share: float) -> Thing:
        """As an object of that kind, which is turned by a share of the angle after which it repeats."""
        values = self.disc(kind, thing.centre, thing.radius).values
        values[[LOG_RADIUS, LOG_CONTRAST]] = thing.values[[LOG_RADIUS, LOG_CONTRAST]]
        if sides := self._prior.sides[kind]:
            values[ANGLE] = 2 * np.pi * share / sides
        else:
            stretch = self._prior.gaussians[1][kind, STRETCH_X] * np.exp(2j * np.pi * share)
            values[[STRETCH_X, STRETCH_Y]] = stretch.real, stretch.imag
        return Thing(kind, values)

    def rounded(self, thing: Thing) -> Thing:
        nudge = 0.3 * thing.radius * complex(*self.rng.standard_normal(2))
        kind = self.any_kind(self._prior.labels[thing.kind])
        return self.disc(kind, thing.centre + nudge, 0.9 * thing.radius)

    def split(self, thing: Thing) -> list[Thing]:
        """Two objects of its label, more often along its long axis."""
        scene = self._prior.scenes(np.array([thing.kind]), thing.values[None])
        spokes = scene.outlines[0] - thing.centre
        spoke = 0.8 * spokes[self.pick(np.abs(spokes) ** 8)]
        radius = min(0.8 * abs(spoke), 0.7 * thing.radius)
        return [
            self.disc(self.any_kind(scene.labels[0]), thing.centre + end, radius) for end in (spoke, -spoke)
        ]

    def merged(self, thing: Thing, others: list[Thing]) -> list[Thing]:
        """The scene with one object in place of it and its nearest neighbour."""
        nearest, *rest = sorted(others, key=lambda other: abs(other.centre - thing.centre))
        areas = np.array([thing.radius, nearest.radius]) ** 2
        centre = np.average([thing.centre, nearest.centre], weights=areas)
        label = self._prior.labels[(thing, nearest)[areas.argmax()].kind]
        return [*rest, self.disc(self.any_kind(label), centre, np.sqrt(areas.sum()))]

    def kind_shares(self, label: int) -> np.ndarray:
        return self._prior.shares * (self._prior.labels == label) * (self._prior.sides != SMOOTH)

    def any_kind(self, label: int) -> int:
        return self.pick(self.kind_shares(label))

    def nearness(self, thing: Thing) -> np.ndarray:
        """(Q,): how well each kind suits its contrast, up to 1. It is 0 for those that it cannot become."""
        means, spreads = (each[:, LOG_CONTRAST] for each in self._prior.gaussians)
        is_like = (self.kind_shares(self._prior.labels[thing.kind]) > 0) & (
            self._prior.sides[thing.kind] != SMOOTH
        )
        return is_like / (1 + ((thing.values[LOG_CONTRAST] - means) / spreads) ** 2 / 4)

    def is_free(self, points: np.ndarray, things: list[Thing]) -> np.ndarray:
        """Which points have room for the centre of another object."""
        is_free = self._prior.room.wall_distance(points) > self._prior.room.clearance + _ELBOW_ROOM
        if things:
            scene = self._prior.scenes(*map(np.array, zip(*things, strict=True)))
            is_free &= scene.depths(points).max(axis=0) < -_ELBOW_ROOM
        return is_free

    def pick(self, weights: np.ndarray) -> int:
        totals = np.cumsum(weights + 1e-300)
        return int(np.searchsorted(totals, self.rng.random() * totals[-1]))
