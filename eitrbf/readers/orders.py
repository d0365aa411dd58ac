"""The orders in which instruments list the values of one frame."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from eitrbf.instruments.usual_changes import UsualChanges, usual_changes
from eitrbf.physics.empty_body import EmptyBody
from eitrbf.physics.protocol import Protocol, skip_protocol
from eitrbf.physics.sensor import Sensor, rough_body

ELECTRODE_COUNTS = range(8, 65)
SMALLEST_FRAME = 32  # Values, with the fewest electrodes and opposite drive.
# Electrodes skipped between the two driven ones, and between the two of a measured pair.
Skips = tuple[int, int]
OrderKind = Literal["fixed", "rotating", "potentials"]


@dataclass(frozen=True, eq=False)
class Order:
    """Value m of `protocol` is the listed value `places[m]`, less the value `minus[m]` for potentials."""

    kind: OrderKind
    name: str
    size: int
    skips: Skips
    protocol: Protocol
    places: np.ndarray
    minus: np.ndarray | None = None
    body: EmptyBody | None = None

    @property
    def usual(self) -> UsualChanges:
        return usual_changes(self.protocol, self.body)

    def __call__(self, listed: np.ndarray) -> np.ndarray:
        """(n, size) -> (n, M)"""
        return listed[:, self.places] - (0 if self.minus is None else listed[:, self.minus])

    @cached_property
    def is_half(self) -> bool:
        """Whether each value stands for its reciprocal too."""
        return len(set(self.places.tolist())) < len(self.protocol)


def usual_skips(electrodes: int) -> list[Skips]:
    return [(drive, sense) for drive in range(electrodes // 2) for sense in {0, drive}]


@lru_cache(maxsize=16)
def frame_sizes(sensor: Sensor) -> list[tuple[int, int, int | None]]:
    """The electrodes and values that a frame may have, and the values of each drive, if all have as many."""
    if sensor.protocol:
        counts = np.bincount(sensor.protocol.drive)
        each = int(counts[0]) if not np.ptp(counts) else None
        return [(len(sensor.protocol.currents), len(sensor.protocol), each)]
    sizes: list[tuple[int, int, int | None]] = []
    for count in [sensor.electrodes] if sensor.electrodes else ELECTRODE_COUNTS:
        sizes.append((count, count * (count - 3) // 2, None))
        # A drive has a value for every pair, or lacks the two, three or four that touch it.
        sizes += [(count, count * (count - lacking), count - lacking) for lacking in (0, 2, 3, 4)]
    return sizes


def half_frame_distances(electrodes: int) -> np.ndarray:
    """For each value of an adjacent half frame, the number of its pair less that of its drive."""
    protocol = skip_protocol(electrodes)
    distances = protocol.sense.argmax(axis=1) - protocol.drive
    return distances[distances > 0]


@lru_cache(maxsize=256)
def orders(sensor: Sensor, electrodes: int, skips: Skips) -> list[Order]:
    """That of the sensor's protocol, or else the usual ones."""
    if listed := sensor.protocol:
        (places,) = np.nonzero(listed.trusted)
        name = "the protocol's order"
        if len(places) < len(listed):
            name += f", less the {len(listed) - len(places)} on driven electrodes"
        found = [Order("fixed", name, len(listed), skips, listed.select(places), places)]
    else:
        found = _usual_orders(electrodes, skips)
    return [replace(order, body=rough_body(sensor, electrodes)) for order in found]


def _usual_orders(electrodes: int, skips: Skips) -> list[Order]:
    """Each order drive by drive, and pair by pair as a table of drives is when it is read across."""
    if max(skips) > electrodes - 2:
        return []
    found = list(_drive_by_drive(electrodes, skips))
    for order in found.copy():
        across = np.arange(order.size).reshape(-1, electrodes).T.ravel()
        minus = None if order.minus is None else across[order.minus]
        found.append(replace(order, places=across[order.places], minus=minus))
    return found + list(_halves(found[0]))


def _drive_by_drive(electrodes: int, skips: Skips) -> Iterator[Order]:
    protocol = skip_protocol(electrodes, *skips)
    drive = protocol.drive
    pair = protocol.sense.argmax(axis=1)
    count = len(protocol)
    fixed = Order("fixed", "fixed order", count, skips, protocol, np.arange(count))
    yield fixed
    ranks = np.lexsort([(pair - drive) % electrodes, drive]).argsort()
    yield replace(fixed, kind="rotating", name="rotating order", places=ranks)

    def full(kind: OrderKind, column: np.ndarray) -> Order:
        places = drive * electrodes + column % electrodes
        return Order(kind, f"{kind} order with the driven pairs", electrodes**2, skips, protocol, places)

    # Instruments differ in which pair they call the first.
    for first in (0, -1, 1):
        yield full("fixed", pair - first)
    for first in (0, -1, 1, 2):
        yield full("rotating", pair - drive - first)
    minus = full("potentials", pair + skips[1] + 1).places
    yield replace(full("potentials", pair), name="electrode potentials", minus=minus)


def _halves(fixed: Order) -> Iterator[Order]:
    """Of each two reciprocal values, only that with the later pair, or only that with the earlier."""
    protocol = fixed.protocol
    if protocol.reciprocals is None or fixed.skips[0] != fixed.skips[1]:
        return
    pair = protocol.sense.argmax(axis=1)
    for is_listed in (pair > protocol.drive, pair < protocol.drive):
        places = is_listed.cumsum() - 1
        places = np.where(is_listed, places, places[protocol.reciprocals])
        yield replace(fixed, name="half frames", size=int(is_listed.sum()), places=places)


def backwards(protocol: Protocol) -> np.ndarray | None:
    """(M,): the values that swap places if each drive's pairs are listed against the drives' direction."""
    electrodes = len(protocol.currents)
    if not np.array_equal(protocol.sense, skip_protocol(electrodes).sense):
        return None
    drive = protocol.drive
    pair = protocol.sense.argmax(axis=1)
    return np.lexsort([(2 * drive - pair) % electrodes, drive]).argsort()
