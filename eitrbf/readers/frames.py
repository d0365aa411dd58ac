"""Measured frames whose meaning is known."""

import re
from dataclasses import dataclass, replace

import numpy as np

from eitrbf.errors import InputError
from eitrbf.instruments.usual_changes import UsualChanges, usual_changes
from eitrbf.physics.empty_body import EmptyBody
from eitrbf.physics.protocol import Protocol

FRAMES_AT_A_TIME = 2000  # Of a long series, so that what is made from them takes little memory.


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
    rate: float | None = None  # Frames a second, if known.
    is_half: bool = False  # Only one of each two reciprocal values was measured, and stands in both places.
    is_own_mean: bool = False  # It stands in for a reference that was not given.
    body: EmptyBody | None = None  # That they are judged against. None is a disc.
    belt_offset: float = 0.0  # The spacings by which electrode 1 lies past the front of a chest.

    def __len__(self) -> int:
        return len(self.voltages)

    @property
    def electrodes(self) -> int:
        return len(self.protocol.currents)

    @property
    def usual(self) -> UsualChanges:
        return usual_changes(self.protocol, self.body)

    def chosen(self, span: str | None, option: str) -> Frames:
        """One frame, or a range such as "2:50" or "2:", counted from 1 and with both ends. None is all."""
        if span is None:
            return self
        count = len(self)
        match = re.fullmatch(r"(\d{1,9})|(\d{1,9})?:(\d{1,9})?", span)
        first = int(match[1] or match[2] or 1) if match else 0
        last = int(match[1] or match[3] or count) if match else 0
        if not 1 <= first <= last <= count:
            raise InputError(
                f"{option} must be a number or a range such as 2:5, from 1 to {count}: {self.source} holds "
                f"{count} frame(s) ({'; '.join(self.notes)})"
            )
        voltages = self.voltages[first - 1 : last].copy()  # Lets go of the rest.
        frequencies = min(self.frequencies, len(voltages))
        return replace(self, voltages=voltages, first=self.first + first - 1, frequencies=frequencies)

    def within(self, protocol: Protocol) -> Frames | None:
        """The same frames in another protocol's order, signs and currents. None if they lack a value."""
        if protocol is self.protocol:
            return self
        match = self.protocol.match(protocol.driven, protocol.sense)
        if match is None:
            return None
        taken, factors = match
        factors /= np.median(np.abs(factors)) * np.sign(factors[0])  # The file's unit and sign stay.
        return replace(self, voltages=self.voltages[:, taken] * factors, protocol=protocol)

    def like(self, other: Frames) -> Frames:
        """These frames in the protocol of `other`."""
        matched = self.within(other.protocol)
        if matched is None:
            raise InputError(
                f"{self.source} has {self.protocol} and {other.source} has {other.protocol}, with other "
                "drives or pairs. Measure both with the same electrodes and pattern"
            )
        return matched
