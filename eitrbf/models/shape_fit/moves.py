"""Starting points for fits: the objects of another method's image, and changes to a scene that was fitted before."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np

from eitrbf.models.shape_fit.fit import Fit
from eitrbf.models.shape_fit.likelihood import NOISE
from eitrbf.models.shape_fit.posterior import Posterior
from eitrbf.models.shape_fit.things import Maker, Thing, as_arrays
from eitrbf.phantoms.inclusions import SMOOTH
from eitrbf.physics.outlines import (
    LOG_CONTRAST,
    METAL,
    PLASTIC,
)
from eitrbf.physics.regions import find_regions

_LEVELS = (0.35, 0.15, 0.65)  # Of an image's peak. The lower joins objects, and the higher parts them.
_FAINT = 0.6  # An image with a lower peak may be of weak objects, or of smooth changes.
_SMOOTH_REACH = 2.0  # The radius of such a change, over that of the object that it shows as.
_NEW_RADIUS = 0.08
_UNSEEN = 0.02  # The chance of an object where the image shows none, against that at its peak.
_RESHAPES = 3  # Moves that give an object another shape,
_RESHAPING = 20.0  # and the weight of each where such shapes are common or the fit is poor.
_TURNS = 4  # At which a shape is tried.
_NEAR = 0.4  # Kinds of less `nearness` are not tried so.


_Move = tuple[float, Callable[[], list[Thing]]]  # A move with more weight tends to be tried sooner.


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
        self._maker = Maker(posterior.prior, rng)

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
        moves: list[_Move] = [
            (1, lambda: [*things, self._wanted(fit, things)]),
            (1, lambda: [*things, self._seen(things)]),
            (0.3, lambda: self._shown(self.rng.uniform(min(_LEVELS), max(_LEVELS)))),
        ]
        for place, thing in enumerate(things):
            moves += self._moves_of(thing, things[:place] + things[place + 1 :])
        if things:
            reshaped = self._reshaped(fit, things)
            is_unexplained = self._posterior.unexplained(fit.trial).residual > NOISE
            weight = _RESHAPING * (1 if is_unexplained else self._prior.shares[self._maker.is_shaped].sum())
            moves += [(weight, partial(next, reshaped, things))] * _RESHAPES
        is_smooth = any(self._prior.sides[thing.kind] == SMOOTH for thing in things)
        of_its_sort = self._smoothed if is_smooth else list
        yield of_its_sort([*things, self._wanted(fit, things)])
        weights = np.array([weight for weight, _ in moves])
        while True:
            for move in np.argsort(self.rng.exponential(size=len(moves)) / weights):
                yield of_its_sort(moves[move][1]())

    def _moves_of(self, thing: Thing, others: list[Thing]) -> list[_Move]:
        prior = self._prior
        moves: list[_Move] = [
            (1.5, lambda: others),
            (0.5, lambda: [*others, self._seen(others)]),
            (0.3, lambda: [*others, self._maker.rounded(thing)]),
            (1.5, lambda: [*others, *self._maker.split(thing)]),
        ]
        if others:
            moves.append((0.7, lambda: self._maker.merged(thing, others)))
        nearness = self._maker.nearness(thing)
        for kind in np.flatnonzero(nearness).tolist():
            if kind != thing.kind:
                weight = (
                    (1 if self._maker.is_shaped[kind] else 4) * np.sqrt(prior.shares[kind]) * nearness[kind]
                )
                moves.append((weight, partial(self._restyled, thing, kind, others)))
        return moves

    def _reshaped(self, fit: Fit, things: list[Thing]) -> Iterator[list[Thing]]:
        """Scenes in which one object is a polygon or an ellipse, turned as suits the residual. The best is first.

        A few solves of each show what a fit would gain, and a fit takes a hundred.
        """
        prior = self._prior
        options = [
            [*things[:place], self._maker.turned(kind, thing, turn), *things[place + 1 :]]
            for place, thing in enumerate(things)
            for kind in np.flatnonzero(self._maker.is_shaped & (self._maker.nearness(thing) > _NEAR)).tolist()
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

    def _shown(self, level: float) -> list[Thing]:
        """A disc of the commonest kind for each region of the image."""
        regions = find_regions(self._changes[None], self._posterior.physics.mesh, level)
        things = []
        for area, value, centre, _ in zip(*(part[0, : regions.counts[0]] for part in regions), strict=True):
            kind = int(self._maker.kind_shares(METAL if value > 0 else PLASTIC).argmax())
            things.append(self._maker.disc(kind, centre, np.sqrt(area * abs(value) / self._peak / np.pi)))
        return things

    def _weakened(self, thing: Thing) -> Thing:
        """With the image's own contrast, and of the commonest kind that suits that."""
        thing = Thing(thing.kind, thing.values.copy())
        thing.values[LOG_CONTRAST] = -self._peak
        kind = np.argmax(self._maker.nearness(thing) ** 2 * self._prior.shares)
        return self._maker.of_kind(int(kind), thing.values)

    def _smoothed(self, things: list[Thing]) -> list[Thing]:
        """With a smooth change for each solid object, since a scene does not hold both."""
        prior = self._prior
        smoothed = []
        for thing in things:
            kinds = (prior.sides == SMOOTH) & (prior.labels == prior.labels[thing.kind])
            if kinds.any() and not kinds[thing.kind]:
                thing = self._maker.disc(
                    int(np.argmax(kinds * prior.shares)), thing.centre, _SMOOTH_REACH * thing.radius
                )
                thing.values[LOG_CONTRAST] = -self._peak / len(things)
            smoothed.append(thing)
        return smoothed

    def _wanted(self, fit: Fit, things: list[Thing]) -> Thing:
        """A small object where one would explain most of the residual, if the others gave way."""
        points = self._posterior.physics.errors.points
        signals = _beyond(fit, self._specks)
        matches = -signals @ _beyond(fit, fit.trial.residuals) / (np.linalg.norm(signals, axis=1) + 1e-300)
        labels = np.where(matches > 0, METAL, PLASTIC)
        shares = np.bincount(self._prior.labels, self._prior.shares)[labels]
        site = self._maker.pick(matches**8 * np.sqrt(shares) * self._maker.is_free(points, things))
        return self._maker.disc(self._maker.any_kind(labels[site]), points[site], _NEW_RADIUS)

    @cached_property
    def _specks(self) -> np.ndarray:
        """(p, R): what a small conductor at each point adds to the residuals."""
        specks = self._posterior.physics.errors.specks
        return self._posterior.likelihood.project(specks, np.full(len(specks), self._frame))

    def _seen(self, things: list[Thing]) -> Thing:
        """An object where the starting image shows some chance of one."""
        points = self._posterior.physics.mesh.centroids @ [1, 1j]
        place = self._maker.pick(
            (np.abs(self._changes) / self._peak + _UNSEEN) ** 2 * self._maker.is_free(points, things)
        )
        label = METAL if self._changes[place] > 0 else PLASTIC
        return self._maker.disc(self._maker.any_kind(label), points[place], 1.5 * _NEW_RADIUS)

    def _restyled(self, thing: Thing, kind: int, others: list[Thing]) -> list[Thing]:
        return [*others, self._maker.of_kind(kind, thing.values)]
