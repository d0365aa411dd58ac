"""The readings of one listing, each an arrangement and an order, and how well they suit a tank."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter

import numpy as np

from eitrbf.errors import InputError
from eitrbf.readers.arrangements import Arrangement, arrangements
from eitrbf.readers.likeness import LEAST_LIKENESS, departure, likeness, reciprocity_error
from eitrbf.readers.listing import Listing
from eitrbf.readers.orders import Order, Skips, orders, usual_skips

_MOST_ARRANGEMENTS = 60
_LIKELY_ARRANGEMENTS = 6
USUAL_ELECTRODES = (16, 32)
_CLOSE = 0.05  # In likeness. Among readings so close to the best one, the plainest is taken.
_CERTAIN = 0.8  # Once a reading has this likeness and obeys reciprocity, no less plain one is tried.
MOST_RECIPROCITY_ERROR = 0.06  # Of a reading that has no other proof.
# Departures from a uniform disc: beyond which other patterns are tried, and within which one is advised.
_DOUBTFUL = 0.07
_CONVINCING = 0.2
_PLAUSIBLE = 0.45
# Another pattern must have less than so many times the best reading's departure: for no larger a ring, and for one.
_RIVAL_FACTOR = 0.4
_LARGER_RIVAL_FACTOR = 1.5


@dataclass(frozen=True)
class Reading:
    arrangement: Arrangement
    order: Order

    @cached_property
    def sample(self) -> np.ndarray:
        """A few of the frames, in the protocol's order."""
        return self.order(self.arrangement.sample)

    @cached_property
    def scores(self) -> np.ndarray:
        return likeness(self.sample, self.order.usual, by_reciprocity=not self.order.is_half)

    @cached_property
    def departure(self) -> float:
        return float(np.median(departure(self.sample, self.order.usual)))

    @cached_property
    def reciprocity_error(self) -> float:
        return float(np.median(reciprocity_error(self.sample, self.order.usual)))

    @property
    def score(self) -> float:
        return float(self.scores.mean())

    @property
    def fits(self) -> bool:
        return bool((self.scores >= LEAST_LIKENESS).mean() >= 0.5)

    @property
    def is_proven(self) -> bool:
        return not self.order.is_half and self.fits and self.reciprocity_error < MOST_RECIPROCITY_ERROR

    @property
    def is_allowed(self) -> bool:
        return not self.arrangement.needs_proof or self.is_proven


class Candidates:
    def __init__(self, listing: Listing) -> None:
        self.listing = listing
        try:
            self.arrangements = sorted(arrangements(listing), key=attrgetter("rank"))[:_MOST_ARRANGEMENTS]
        except InputError as error:
            raise self.error(str(error)) from error

    def error(self, cause: str) -> InputError:
        return InputError(f"cannot read {self.listing.source}: {cause}")

    @cached_property
    def best(self) -> Reading | None:
        return self._best(self.listing.skips)

    @cached_property
    def likely(self) -> list[Arrangement]:
        """The few in which to look where the values suit no disc: plain ones, for the usual rings."""

        def oddness(arrangement: Arrangement) -> tuple[bool, ...]:
            is_guess = arrangement.is_split and arrangement.imaginary is not None
            return arrangement.is_split, is_guess, arrangement.electrodes not in USUAL_ELECTRODES

        plain = [arrangement for arrangement in self.arrangements if not arrangement.needs_proof]
        return sorted(plain, key=oddness)[:_LIKELY_ARRANGEMENTS]

    def readings(self, arrangements: Iterable[Arrangement], skips: Skips) -> Iterator[Reading]:
        for arrangement in arrangements:
            for order in orders(self.listing.sensor, arrangement.electrodes, skips):
                if order.size == arrangement.size and self.listing.order in (None, order.kind):
                    yield Reading(arrangement, order)

    def like(self, other: Reading) -> Reading | None:
        """The best reading in the order of another file, and if possible as real or as complex as that."""
        readings = self.readings(self.arrangements, self.listing.skips)
        found = [each for each in readings if each.order is other.order and each.is_allowed]
        is_real = other.arrangement.imaginary is None
        alike = [each for each in found if (each.arrangement.imaginary is None) == is_real and each.is_proven]
        return _chosen(alike or found)

    def other_pattern(self) -> Skips | None:
        """A usual pattern that suits the values much better. Correlation alone cannot tell like patterns apart.

        Objects can hide the difference, but the empty tank shows it. The pattern is named only if the file is
        then read as a tank that obeys reciprocity, so that the advice works.
        """
        best = self.best if self.best and self.best.fits else None
        if best and best.departure < _DOUBTFUL and not (best.arrangement.is_split or best.order.is_half):
            return None
        rivals = [
            reading
            for arrangement in dict.fromkeys([*self.likely, *([best.arrangement] if best else [])])
            for skips in usual_skips(arrangement.electrodes)
            for reading in self.readings([arrangement], skips)
            if reading.order.kind != "potentials" and reading.departure < _bar(reading, best)
        ]
        # Part of a ring's values can look like a smaller ring, so the largest convincing one goes first.
        rivals.sort(
            key=lambda each: (each.departure > _CONVINCING, -each.arrangement.electrodes, each.departure)
        )
        for rival in rivals:
            skips = rival.order.skips
            if skips == self.listing.skips:
                return None
            if rival.is_proven and (then := self._best(skips)) and then.departure < _bar(rival, best):
                return skips
        return None

    def _best(self, skips: Skips) -> Reading | None:
        found: list[Reading] = []
        for _, equals in groupby(self.arrangements, attrgetter("rank")):
            readings = self.readings(equals, skips)
            found += [each for each in readings if each.is_allowed]
            if any(each.score > _CERTAIN and each.is_proven for each in found):
                break
        return _chosen(found)


def _bar(rival: Reading, best: Reading | None) -> float:
    """The departure below which a reading in another pattern is believed."""
    if best is None:
        return _PLAUSIBLE  # The file is refused anyway, so this only improves the message.
    is_larger = rival.arrangement.electrodes > best.arrangement.electrodes
    return min(_CONVINCING, (_LARGER_RIVAL_FACTOR if is_larger else _RIVAL_FACTOR) * best.departure)


def _plainness(reading: Reading) -> tuple[int, bool]:
    rank = reading.arrangement.rank
    return rank.unexplained, rank.is_split


def _chosen(readings: list[Reading]) -> Reading | None:
    """The plainest of those that come close to the best. Reciprocity holds whatever the objects, so it goes first."""
    fitting = [each for each in readings if each.fits] or readings
    plainest = min(map(_plainness, fitting), default=None)
    proven = [each for each in fitting if each.is_proven and _plainness(each) == plainest]
    bar = max((each.score for each in proven or fitting), default=0) - _CLOSE
    close = [each for each in proven or fitting if each.score >= bar]
    close = [each for each in close if each.is_proven] or close
    # Rounding keeps the usual order ahead of one that is its equal by reciprocity.
    return min(close, key=lambda each: (each.arrangement.rank, -round(each.score, 6)), default=None)
