"""Files that state their own protocol: Sciospec's, and those of the two tanks in Kuopio."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from eitrbf.arrays import finite_array
from eitrbf.errors import InputError
from eitrbf.instruments.usual_changes import usual_changes
from eitrbf.physics.protocol import Protocol
from eitrbf.readers.arrangements import measurable
from eitrbf.readers.cells import parse_cell
from eitrbf.readers.frames import Frames
from eitrbf.readers.orders import ELECTRODE_COUNTS

KIT4_ELECTRODE_WIDTH = float(np.degrees(2.5 / 14))  # 2.5 cm on a radius of 14 cm
KTC_ELECTRODE_WIDTH = 5.625
_MOST_KUOPIO_VALUES = 20_000
# Lines of a Sciospec header, counted from 1. The oldest header has 9 lines and lacks these.
_RATE_LINE = 10
_MODE_LINE = 14
_SKIP_OF_MODE = {"1": None, "2": 0, "3": 2, "4": 4}  # Mode 1 reads potentials, and the others read pairs.


def kuopio_frames(arrays: Mapping[str, np.ndarray], variable: str | None) -> Frames | None:
    """The frame of a KIT4 or KTC2023 file, or None for other arrays."""
    for voltages, currents, pairs in (
        ("Uel", "CurrentPattern", "MeasPattern"),
        ("Uel", "Inj", "Mpat"),
        ("Uelref", "Injref", "Mpat"),
    ):
        if variable in (None, voltages) and {voltages, currents, pairs} <= arrays.keys():
            break
    else:
        return None
    values = arrays[voltages]
    drives = finite_array(arrays[currents], currents)
    sense = arrays[pairs]
    if not (
        drives.ndim == sense.ndim == 2
        and len(drives) == len(sense)
        and len(drives) in ELECTRODE_COUNTS
        and 0 < values.size == drives.shape[1] * sense.shape[1] <= _MOST_KUOPIO_VALUES
        and values.shape in ((values.size,), (values.size, 1), (sense.shape[1], drives.shape[1]))
    ):
        raise InputError(
            f"{voltages} {values.shape} must have a value for each column of {pairs} {sense.shape} under "
            f"each column of {currents} {drives.shape}, with a row in both for each of 8 to 64 electrodes"
        )
    is_kit4 = pairs == "MeasPattern"
    frames = _stated(values.T.reshape(1, -1), drives, sense.T, "KIT4" if is_kit4 else "KTC2023")
    width = KIT4_ELECTRODE_WIDTH if is_kit4 else KTC_ELECTRODE_WIDTH
    known_tank = frames.electrodes == (16 if is_kit4 else 32)
    return replace(frames, clockwise=is_kit4, electrode_width=width if known_tank else None)


def sciospec_frames(text: str) -> Frames:
    """After the header, each drive has a line with its two electrodes, then one for each frequency with
    every channel's reading as re, im.
    """
    lines = text.lstrip().splitlines()
    if not lines or not lines[0].strip().isdecimal() or len(lines[0]) > 9:
        raise InputError("a Sciospec file starts with the number of lines in its header")
    header_length = int(lines[0])
    drives: list[list[float]] = []
    blocks: list[list[list[float]]] = []
    for number, line in enumerate(lines[header_length:], header_length + 1):
        try:
            values = [float(word) for word in line.replace(",", ".").split()]
        except ValueError:
            raise InputError(f"line {number} should hold only numbers, but is {line[:40]!r}") from None
        if len(values) == 2:
            drives.append(values)
            blocks.append([])
        elif values:
            if not blocks or len(values) % 2 or len(values) != len((blocks[0] or [values])[0]):
                raise InputError(f"line {number} has {len(values)} numbers: the file is damaged or cut short")
            blocks[-1].append(values)
    if not blocks or not blocks[0] or any(len(block) != len(blocks[0]) for block in blocks):
        raise InputError("each drive must have a line for every frequency: the file is damaged or cut short")

    parts = np.array(blocks).transpose(1, 0, 2)
    channels = parts.shape[2] // 2
    used = set(np.ravel(drives))
    count = len(used)
    if (
        used != set(range(1, count + 1))
        or count not in ELECTRODE_COUNTS
        or not count == len(drives) <= channels
    ):
        raise InputError(
            f"its {len(drives)} drives must go once round electrodes 1 to L, for an L from 8 to 64 and "
            f"within its {channels} channels. The file may be cut short"
        )
    identity = np.eye(count)
    source, sink = np.array(drives, int).T - 1
    header = dict(enumerate((line.strip() for line in lines[:header_length]), 1))
    mode = header.get(_MODE_LINE, "1")
    if mode not in _SKIP_OF_MODE:
        raise InputError(f"line {_MODE_LINE} gives the measuring mode {mode[:20]!r}, where 1 to 4 are known")
    step = (_SKIP_OF_MODE[mode] or 0) + 1
    pairs = identity - np.roll(identity, step, axis=1)
    with np.errstate(invalid="ignore", over="ignore"):
        readings = (parts[..., ::2] + 1j * parts[..., 1::2])[..., :count]
        if _SKIP_OF_MODE[mode] is None:
            readings = readings - np.roll(readings, -1, axis=2)
    frames = _stated(readings, (identity[source] - identity[sink]).T, pairs, "Sciospec")
    rate = parse_cell(header.get(_RATE_LINE))
    return replace(
        frames, frequencies=len(parts), rate=rate if isinstance(rate, float) and rate > 0 else None
    )


def _stated(values: np.ndarray, currents: np.ndarray, pairs: np.ndarray, kind: str) -> Frames:
    """From `values` (n, D, P) under the `currents` (L, D), of the `pairs` (P, L)."""
    drives = currents.shape[1]
    whole = Protocol(currents, np.tile(pairs, (drives, 1)), np.arange(drives).repeat(len(pairs)))
    # Driven electrodes show their contact impedance more than the tank.
    kept = whole.undriven
    if not kept.any() or not np.median(np.abs(usual_changes(whole.select(kept)).expected)) > 0:
        raise InputError("too few of its pairs lie on electrodes that carry no current")
    voltages = measurable(values if values.imag.any() else values.real).reshape(len(values), -1)
    return Frames(voltages[:, kept], whole.select(kept), notes=(f"{kind} file",))
