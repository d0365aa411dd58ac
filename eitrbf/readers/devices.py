"""Files that state their own protocol: Sciospec's, and those of the two tanks in Kuopio."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from eitrbf.arrays import finite_array
from eitrbf.errors import InputError
from eitrbf.readers.frames import Frames
from eitrbf.readers.interpret import stated
from eitrbf.readers.orders import ELECTRODE_COUNTS

KIT4_ELECTRODE_WIDTH = float(np.degrees(2.5 / 14))  # 2.5 cm on a radius of 14 cm
KTC_ELECTRODE_WIDTH = 5.625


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
        and len(drives) == len(sense) in ELECTRODE_COUNTS
        and 0 < values.size == drives.shape[1] * sense.shape[1] <= 20_000
        and values.shape in ((values.size,), (values.size, 1), (sense.shape[1], drives.shape[1]))
    ):
        raise InputError(
            f"{voltages} {values.shape} must have a value for each column of {pairs} {sense.shape} under "
            f"each column of {currents} {drives.shape}, with a row in both for each of 8 to 64 electrodes"
        )
    is_kit4 = pairs == "MeasPattern"
    frames = stated(values.T.reshape(1, -1), drives, sense.T, "KIT4" if is_kit4 else "KTC2023")
    width = KIT4_ELECTRODE_WIDTH if is_kit4 else KTC_ELECTRODE_WIDTH
    known_tank = frames.electrodes == (16 if is_kit4 else 32)
    return replace(frames, clockwise=is_kit4, electrode_width=width if known_tank else None)


def sciospec_frames(text: str) -> Frames:
    """After the header, each drive has a line with its two electrodes, then one for each frequency with
    the potential of every channel as re, im.
    """
    lines = text.lstrip().splitlines()
    if not lines or not lines[0].strip().isdecimal() or len(lines[0]) > 9:
        raise InputError("a Sciospec file starts with the number of lines in its header")
    drives: list[list[float]] = []
    blocks: list[list[list[float]]] = []
    for number, line in list(enumerate(lines, 1))[int(lines[0]) :]:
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
    (source, sink) = np.array(drives, int).T - 1
    pairs = identity - np.roll(identity, 1, axis=1)
    with np.errstate(invalid="ignore", over="ignore"):
        potentials = (parts[..., ::2] + 1j * parts[..., 1::2])[..., :count]
        differences = potentials - np.roll(potentials, -1, axis=2)
    frames = stated(differences, (identity[source] - identity[sink]).T, pairs, "Sciospec")
    return replace(frames, frequencies=len(parts))
