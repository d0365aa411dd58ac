"""Which currents are driven and which voltages are read."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from eitrbf.arrays import finite_array, frozen, index_array, require_whole
from eitrbf.errors import InputError


class Protocol:
    """Value m of a frame is `sense[m]` · the electrode potentials under `currents[:, drive[m]]`.

    currents is (L, D) in amperes into the body, sense is (M, L) and drive is (M,).
    The electrode potentials sum to zero.
    """

    def __init__(self, currents: ArrayLike, sense: ArrayLike, drive: ArrayLike) -> None:
        self.currents = frozen(finite_array(currents, "currents"))
        self.sense = frozen(finite_array(sense, "sense"))
        if self.currents.ndim != 2 or not self.currents.size:
            raise InputError(f"currents must have shape (electrodes, drives), not {self.currents.shape}")
        if self.sense.shape[1:] != self.currents.shape[:1] or not self.sense.size:
            raise InputError(f"sense must have shape (values, {len(self.currents)}), not {self.sense.shape}")
        self.drive = frozen(index_array(drive, "drive", self.currents.shape[1]))
        if self.drive.shape != self.sense.shape[:1]:
            raise InputError(f"drive must have shape ({len(self.sense)},), not {self.drive.shape}")
        net = self.currents.sum(axis=0)
        # Loose enough for trigonometric patterns stored in single precision.
        leaking = np.abs(net) > 1e-7 * np.abs(self.currents).sum(axis=0)
        if leaking.any():
            raise InputError(
                f"currents must sum to zero, but drive {leaking.argmax()} sums to {net[leaking][0]:g}"
            )

    def __len__(self) -> int:
        return len(self.sense)

    def __repr__(self) -> str:
        return (
            f"Protocol({len(self.currents)} electrodes, {self.currents.shape[1]} drives, {len(self)} values)"
        )

    def select(self, values: np.ndarray) -> Protocol:
        """The protocol of `frame[values]`, for a mask or for indices."""
        return Protocol(self.currents, self.sense[values], self.drive[values])

    @property
    def key(self) -> list:
        """Tells protocols apart, as JSON can."""
        return [part.tolist() for part in (self.currents, self.sense, self.drive)]

    @property
    def undriven(self) -> np.ndarray:
        """(M,): the values that are read on no driven electrode, and so do not depend on its contact."""
        return np.asarray(~(self.sense * self.driven).any(axis=1))

    @cached_property
    def trusted(self) -> np.ndarray:
        """(M,): those that a real instrument is imaged from. They are the `undriven`, unless few are."""
        return self.undriven if self.undriven.mean() >= 0.5 else np.ones(len(self), bool)

    def only_trusted(self) -> Protocol:
        """The protocol of the `trusted` values."""
        return self.select(self.trusted)

    @property
    def driven(self) -> np.ndarray:
        """(M, L): the currents under which each value is read."""
        return self.currents.T[self.drive]

    @cached_property
    def electrodes_used(self) -> np.ndarray:
        """(M, L): the electrodes that each value drives or reads."""
        return (self.driven != 0) | (self.sense != 0)

    @cached_property
    def reciprocals(self) -> np.ndarray | None:
        """(M,): the place of the value that has each one's drive and pair swapped. None unless all have one."""
        swapped = self.match(self.sense, self.driven)
        return swapped[0] if swapped else None

    def match(self, currents: np.ndarray, sense: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Other measurements (K, L) as `frame[places] × factors`, or None if this protocol lacks one."""
        own, own_sizes = _channels(self.driven, self.sense)
        wanted, sizes = _channels(currents, sense)
        place = {channel: index for index, channel in reversed(list(enumerate(own)))}
        if not place.keys() >= set(wanted):
            return None
        places = np.array([place[channel] for channel in wanted])
        return places, sizes / own_sizes[places]


def _channels(currents: np.ndarray, sense: np.ndarray) -> tuple[list[bytes], np.ndarray]:
    """What each value measures, whatever the size and sign of its current and pair; and that factor."""
    patterns = np.stack([currents, sense], axis=1)
    first = np.take_along_axis(patterns, (patterns != 0).argmax(axis=2)[..., None], axis=2)
    shapes = (patterns / np.where(first, first, 1)).round(4) + 0.0  # Adding zero turns −0 into 0.
    return [shape.tobytes() for shape in shapes], first.prod(axis=(1, 2))


def pair_protocol(rows: np.ndarray, electrodes: int, current: float = 0.01) -> Protocol:
    """From a row (source, sink, plus, minus) for each value, with the electrodes counted from 0."""
    identity = np.eye(electrodes)
    drives, first_rows, drive = np.unique(rows[:, :2], axis=0, return_index=True, return_inverse=True)
    order = np.argsort(first_rows)
    currents = current * (identity[drives[order, 0]] - identity[drives[order, 1]])
    return Protocol(currents.T, identity[rows[:, 2]] - identity[rows[:, 3]], np.argsort(order)[drive])


def skip_protocol(
    electrodes: int = 16,
    drive_skip: int = 0,
    sense_skip: int = 0,
    *,
    current: float = 0.01,
    rotating: bool = False,
    keep_driven: bool = False,
) -> Protocol:
    """Pairs with `skip` electrodes between them: 0 is adjacent, electrodes / 2 − 1 is opposite.

    Drive d sends `current` into electrode d + skip + 1 and out of electrode d. Pair p reads
    U[p] − U[p + skip + 1]. That is EIDORS' order and sign. Each drive lists its pairs from the
    first electrode, or from electrode d if `rotating`. Pairs that touch a driven electrode are
    left out unless `keep_driven`.
    """
    require_whole(electrodes=electrodes, drive_skip=drive_skip, sense_skip=sense_skip)
    if not 2 <= electrodes <= 512:
        raise InputError(f"electrodes must be from 2 to 512, not {electrodes}")
    if not (0 <= drive_skip < electrodes - 1 and 0 <= sense_skip < electrodes - 1):
        raise InputError(f"with {electrodes} electrodes a skip must be from 0 to {electrodes - 2}")
    identity = np.eye(electrodes)
    currents = current * (np.roll(identity, drive_skip + 1, axis=0) - identity)
    pairs = identity - np.roll(identity, sense_skip + 1, axis=1)
    drive, pair = np.divmod(np.arange(electrodes**2), electrodes)
    sense = pairs[(pair + drive) % electrodes if rotating else pair]
    kept = keep_driven | ~(sense * currents.T[drive]).any(axis=1)
    if not kept.any():
        raise InputError(f"with {electrodes} electrodes every pair touches a driven one")
    return Protocol(currents, sense[kept], drive[kept])
