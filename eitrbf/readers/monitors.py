"""The binary files of three lung monitors. Each has 16 electrodes, and its numbers are little-endian."""

import re
from pathlib import Path

import numpy as np

from eitrbf.errors import InputError
from eitrbf.readers.frames import FRAMES_AT_A_TIME
from eitrbf.readers.listing import Listing
from eitrbf.readers.orders import half_frame_distances
from eitrbf.threads import row_blocks

# The Sheffield Mk1 amplifies each pair so that a uniform disc gives equal values. These undo that, for a pair
# that lies 2 to 14 electrodes from the drive.
_SHEFFIELD_GAINS = np.array([849, 213, 87, 45, 28, 21, 19, 21, 28, 45, 87, 213, 849])
_DRAEGER_VERSION = 51
_OLDER_DRAEGER_VERSIONS = (31, 32)
_DRAEGER_FRAME = np.dtype([("days", "<f8"), ("values", "<f8", 600), ("rest", "V687")])
_DRAEGER_WEIGHTS = (0.00098242, -0.00019607)  # Of its two readings. These estimates are EIDORS' and pyEIT's.


def goe_mf(path: Path) -> Listing:
    """The rest of a record holds currents, the drives' voltages and an auxiliary input."""
    records = _records(path, np.dtype(("<f4", 256)), "Goe-MF")
    return Listing(records[:, :208], ("Goe-MF file",), order="rotating", frames_in="rows", is_complex=False)


def sheffield(path: Path) -> Listing:
    records = _records(path, np.dtype(("<f4", 104)), "Sheffield")
    values = records * _SHEFFIELD_GAINS[half_frame_distances(16) - 2]
    notes = ("Sheffield file, its gains removed",)
    return Listing(values, notes, order="fixed", frames_in="rows", is_complex=False)


def is_draeger(path: Path) -> bool:
    with path.open("rb") as file:
        return int.from_bytes(file.read(4), "little") in (_DRAEGER_VERSION, *_OLDER_DRAEGER_VERSIONS)


def draeger(path: Path) -> Listing:
    """The header names the patient, so nothing but the frame rate is taken from it."""
    with path.open("rb") as file:
        version, length = (int.from_bytes(file.read(4), "little") for _ in range(2))
        if version != _DRAEGER_VERSION:
            raise InputError(
                f"it is a Dräger file of format {version}, and only format {_DRAEGER_VERSION} can be read"
            )
        stated = re.search(rb"Framerate \[Hz\]: *([1-9]\d{0,3})", file.read(min(length, 2**20)))
    rate = float(stated[1]) if stated else None
    records = _records(path, _DRAEGER_FRAME, "Dräger", start=length + 8)["values"]
    values = np.empty((len(records), 208))
    first, second = _DRAEGER_WEIGHTS
    for rows in row_blocks(len(values), FRAMES_AT_A_TIME):
        with np.errstate(all="ignore"):
            values[rows] = first * records[rows, :208] + second * records[rows, 322:530]
    # Its belt has electrodes 1 and 16 on either side of the sternum.
    return Listing(
        values,
        ("Dräger file",),
        rate=rate,
        order="rotating",
        frames_in="rows",
        is_complex=False,
        belt_offset=0.5,
    )


def _records(path: Path, record: np.dtype, kind: str, start: int = 0) -> np.ndarray:
    """The whole ones: a recording may stop in the middle of a frame."""
    count = (path.stat().st_size - start) // record.itemsize
    if count < 1:
        raise InputError(f"it is too short for a {kind} file, whose frames take {record.itemsize} bytes each")
    return np.memmap(path, record, "r", start, count)
