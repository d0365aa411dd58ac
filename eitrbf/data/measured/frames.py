"""Measured frames whose meaning is known."""

from dataclasses import dataclass, replace

import numpy as np

from eitrbf.errors import InputError
from eitrbf.physics.protocol import Protocol


@dataclass(frozen=True, eq=False)
class Frames:
    """`voltages` (n, M) are real or complex, in the file's unit and sign and in the order of `protocol`.

    Pairs that touch a driven electrode are left out, and a missing value is NaN.
    """

    voltages: np.ndarray
    protocol: Protocol
    source: str = "the array"
    notes: tuple[str, ...] = ()  # What was found out about the file.
    clockwise: bool = True
    electrode_width: float | None = None  # In degrees, where the kind of file tells it.
    frequencies: int = 1  # Each measurement gives so many frames in a row.
    first: int = 1  # The number that the first frame has in its file.

    def __len__(self) -> int:
        return len(self.voltages)

    @property
    def electrodes(self) -> int:
        return len(self.protocol.currents)

    def mean(self) -> "Frames":
        """One frame: the mean of each channel's values."""
        if len(self) == 1:
            return self
        counts = np.isfinite(self.voltages).sum(axis=0)
        mean = np.nansum(self.voltages, axis=0) / np.where(counts, counts, np.nan)
        return replace(self, voltages=mean[None], notes=(*self.notes, f"{len(self)} frames averaged"))

    def within(self, protocol: Protocol) -> "Frames | None":
        """The same frames in another protocol's order, signs and currents. None if they lack a value."""
        if len(protocol.currents) != self.electrodes:
            return None
        (own, own_scales), (wanted, scales) = _channels(self.protocol), _channels(protocol)
        place = {channel: index for index, channel in reversed(list(enumerate(own)))}
        if not place.keys() >= set(wanted):
            return None
        taken = [place[channel] for channel in wanted]
        factors = scales / own_scales[taken]
        factors /= np.median(np.abs(factors)) * np.sign(factors[0])  # The file's unit and sign stay.
        return replace(self, voltages=self.voltages[:, taken] * factors, protocol=protocol)

    def like(self, other: "Frames") -> "Frames":
        """These frames in the protocol of `other`."""
        matched = self.within(other.protocol)
        if matched is None:
            raise InputError(
                f"{self.source} has {self.protocol} and {other.source} has {other.protocol}, with other "
                "drives or pairs. Measure both with the same electrodes and pattern"
            )
        return matched


def _channels(protocol: Protocol) -> tuple[list[bytes], np.ndarray]:
    """What each value measures, whatever the size and sign of its current and pair; and that factor (M,)."""
    patterns = np.stack([protocol.currents.T[protocol.drive], protocol.sense], axis=1)
    first = np.take_along_axis(patterns, (patterns != 0).argmax(axis=2)[..., None], axis=2)
    shapes = (patterns / first).round(4) + 0.0  # Adding zero turns −0 into 0.
    return [shape.tobytes() for shape in shapes], first.prod(axis=(1, 2))
