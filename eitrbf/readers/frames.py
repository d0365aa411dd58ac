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
        match = self.protocol.match(protocol.driven, protocol.sense)
        if match is None:
            return None
        taken, factors = match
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
