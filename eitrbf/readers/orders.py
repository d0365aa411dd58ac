"""The orders in which instruments list the values of one frame."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from eitrbf.physics.protocol import Protocol, skip_protocol

ELECTRODE_COUNTS = range(8, 65)
# Electrodes skipped between the two driven ones, and between the two of a measured pair.
Skips = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Order:
    """Value m of `protocol` is the listed value `places[m]`, less the value `minus[m]` for potentials."""

    name: str
    size: int
    skips: Skips
    protocol: Protocol
    places: np.ndarray
    minus: np.ndarray | None = None

    def __call__(self, listed: np.ndarray) -> np.ndarray:
        """(n, size) -> (n, M)"""
        return listed[:, self.places] - (0 if self.minus is None else listed[:, self.minus])


def usual_skips(electrodes: int) -> list[Skips]:
    return [(drive, sense) for drive in range(electrodes // 2) for sense in {0, drive}]


@lru_cache(maxsize=256)
def orders(electrodes: int, skips: Skips) -> list[Order]:
    """Each order drive by drive, and pair by pair as a table of drives is when it is read across."""
    if max(skips) > electrodes - 2:
        return []
    found = list(_drive_by_drive(electrodes, skips))
    for order in found.copy():
        across = np.arange(order.size).reshape(-1, electrodes).T.ravel()
        minus = None if order.minus is None else across[order.minus]
        found.append(replace(order, places=across[order.places], minus=minus))
    return found


def _drive_by_drive(electrodes: int, skips: Skips) -> Iterator[Order]:
    protocol = skip_protocol(electrodes, *skips)
    drive = protocol.drive
    pair = protocol.sense.argmax(axis=1)
    count = len(protocol)
    fixed = Order("fixed order", count, skips, protocol, np.arange(count))
    yield fixed
    ranks = np.lexsort([(pair - drive) % electrodes, drive]).argsort()
    yield replace(fixed, name="rotating order", places=ranks)

    def full(name: str, column: np.ndarray) -> Order:
        return replace(fixed, name=name, size=electrodes**2, places=drive * electrodes + column % electrodes)

    # Instruments differ in which pair they call the first.
    for first in (0, -1, 1):
        yield full("fixed order with the driven pairs", pair - first)
    for first in (0, -1, 1, 2):
        yield full("rotating order with the driven pairs", pair - drive - first)
    yield replace(full("electrode potentials", pair), minus=full("", pair + skips[1] + 1).places)


def backwards(protocol: Protocol) -> np.ndarray | None:
    """(M,): the values that swap places if each drive's pairs are listed against the drives' direction."""
    electrodes = len(protocol.currents)
    if not np.array_equal(protocol.sense, skip_protocol(electrodes).sense):
        return None
    drive = protocol.drive
    pair = protocol.sense.argmax(axis=1)
    return np.lexsort([(2 * drive - pair) % electrodes, drive]).argsort()
