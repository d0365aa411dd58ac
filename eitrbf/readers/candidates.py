"""The readings of one listing, each an arrangement and an order, and how well they suit a tank."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter

import numpy as np

from eitrbf.readers.arrangements import Arrangement, arrangements
from eitrbf.readers.likeness import LEAST_LIKENESS, departure, likeness, reciprocity_error
from eitrbf.readers.listing import Listing
from eitrbf.readers.orders import Order, Skips, orders, usual_skips

_MOST_ARRANGEMENTS = 60
_CLOSE = 0.05  # In likeness. Among readings so close to the best one, the plainest is taken.
_CERTAIN = 0.93  # With this likeness, no less plain reading is tried.
MOST_RECIPROCITY_ERROR = 0.06  # Of a reading that has no other proof.
# Departures from a uniform disc: beyond which other patterns are tried, and within which one is advised.
_DOUBTFUL = 0.12
_CONVINCING = 0.2
_PLAUSIBLE = 0.45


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
        return likeness(self.sample, self.order.protocol, by_reciprocity=not self.order.is_half)

    @cached_property
    def departure(self) -> float:
        return float(np.median(departure(self.sample, self.order.protocol)))

    @cached_property
    def reciprocity_error(self) -> float:
        return float(np.median(reciprocity_error(self.sample, self.order.protocol)))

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
        self.arrangements = sorted(arrangements(listing), key=attrgetter("rank"))[:_MOST_ARRANGEMENTS]

    @cached_property
    def best(self) -> Reading | None:
        return self._best(self.listing.skips)

    def readings(self, arrangements: Iterable[Arrangement], skips: Skips) -> Iterator[Reading]:
        for arrangement in arrangements:
            for order in orders(arrangement.electrodes, skips):
                if order.size == arrangement.size and self.listing.order in (None, order.kind):
                    yield Reading(arrangement, order)

    def in_order(self, order: Order) -> Reading | None:
        """The best reading in an order that is known from elsewhere."""
        readings = self.readings(self.arrangements, self.listing.skips)
        return _chosen([each for each in readings if each.order is order and each.is_allowed])

    def other_pattern(self) -> Skips | None:
        """A usual pattern that suits the values much better. Correlation alone cannot tell like patterns apart.

        Objects can hide the difference, but the empty tank shows it. The pattern is named only if the file is
        then read as a tank that obeys reciprocity, so that the advice works.
        """
        best = self.best
        likely = self.arrangements[:3]
        if best is None or not best.fits:
            bar = _PLAUSIBLE  # Refused anyway, so this only improves the message.
        elif best.arrangement.electrodes != likely[0].electrodes or best.order.is_half:
            bar = min(_CONVINCING, best.departure)  # Half of a ring's values can look like a smaller ring.
        elif best.departure > _DOUBTFUL:
            likely = [best.arrangement]
            bar = min(_CONVINCING, 0.4 * best.departure)
        else:
            return None
        readings = (
            reading
            for arrangement in likely
            for skips in usual_skips(arrangement.electrodes)
            for reading in self.readings([arrangement], skips)
        )
        close = [each for each in readings if each.order.kind != "potentials" and each.departure < bar]
        for rival in sorted(close, key=attrgetter("departure")):
            if rival.order.skips == self.listing.skips:
                return None
            if rival.is_proven and (then := self._best(rival.order.skips)) and then.departure < bar:
                return rival.order.skips
        return None

    def _best(self, skips: Skips) -> Reading | None:
        found: list[Reading] = []
        for _, equals in groupby(self.arrangements, attrgetter("rank")):
            readings = self.readings(equals, skips)
            found += [each for each in readings if each.is_allowed]
            if any(each.score > _CERTAIN and (each.is_proven or each.order.is_half) for each in found):
                break
        return _chosen(found)


def _chosen(readings: list[Reading]) -> Reading | None:
    """The plainest of those that come close to the best. Reciprocity holds whatever the objects, so it goes first."""
    fitting = [each for each in readings if each.fits] or readings
    plainest = min((each.arrangement.rank[:2] for each in fitting), default=())
    proven = [each for each in fitting if each.is_proven and each.arrangement.rank[:2] == plainest]
    bar = max((each.score for each in proven or fitting), default=0) - _CLOSE
    close = [each for each in proven or fitting if each.score >= bar]
    close = [each for each in close if each.is_proven] or close
    # Rounding keeps the usual order ahead of one that is its equal by reciprocity.
    return min(close, key=lambda each: (each.arrangement.rank, -round(each.score, 6)), default=None)
