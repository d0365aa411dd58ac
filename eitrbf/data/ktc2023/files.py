"""The challenge's MAT files, its current patterns and the values that each level keeps."""

import io
from pathlib import Path

import numpy as np
from scipy.io import savemat

from eitrbf.arrays import real_array
from eitrbf.data.ktc2023.tank import ELECTRODES
from eitrbf.data.measured.containers import mat_arrays
from eitrbf.errors import InputError

SIDE = 256  # Of a segmentation, in pixels.
_MOST_MISSING = 0.15  # Share of a level's values that a frame may lack: enough for a dead channel.

# Electrodes count from 0 here. Every second one drives: first to its neighbour, then to four fixed sinks.
_DRIVING = range(0, ELECTRODES, 2)
SOURCES, SINKS = np.transpose(
    [(source, (source + 2) % ELECTRODES) for source in _DRIVING]
    + [(source, sink) for sink in _DRIVING[::4] for source in _DRIVING if source != sink]
)
CURRENTS = np.eye(ELECTRODES)[SOURCES] - np.eye(ELECTRODES)[SINKS]  # (76, 32)
SENSE = -np.diff(np.eye(ELECTRODES))  # (32, 31): value m is electrode m minus electrode m + 1.
VALUES = len(CURRENTS) * SENSE.shape[1]


def level_mask(level: int, first: int = 0) -> np.ndarray:
    """(2356,): the values that use none of the 2(level − 1) electrodes from `first` on."""
    dropped = (np.arange(ELECTRODES) - first) % ELECTRODES < 2 * (level - 1)
    return np.outer(~CURRENTS[:, dropped].any(axis=1), ~SENSE[dropped].any(axis=0)).ravel()


def read_reference(path: Path, kept: np.ndarray) -> np.ndarray:
    """(2356,): the empty tank, which must hold most of the values that the mask `kept` picks."""
    frame, currents, sense = _read(path, "Uelref", "Injref", "Mpat")
    if not (np.array_equal(np.sign(currents), CURRENTS.T) and np.array_equal(sense, SENSE)):
        raise InputError(f"{path}: Injref and Mpat are not the patterns of KTC2023")
    return _checked(frame, kept, f"{path}: Uelref")


def read_difference(path: Path, reference: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """(2356,): a target's frame minus `reference`. It is NaN outside `kept`, whatever the file holds."""
    frame = _checked(_read(path, "Uel")[0], kept, f"{path}: Uel")
    difference = np.where(kept, frame - reference, np.nan)
    known = np.isfinite(difference)
    if not 0.2 < frame[known] @ reference[known] / (reference[known] @ reference[known]) < 5:
        raise InputError(
            f"{path}: Uel is unlike the empty tank's frame; are its unit, sign and order the same?"
        )
    return difference


def read_truth(path: Path) -> np.ndarray:
    (truth,) = _read(path, "truth")
    if truth.shape != (SIDE, SIDE) or not np.isin(truth, (0, 1, 2)).all():
        raise InputError(f"{path}: truth must be {SIDE} × {SIDE} with the classes 0, 1 and 2")
    return truth.astype(np.uint8)


def segmentation_file(segmentation: np.ndarray) -> bytes:
    """A MAT file as the challenge wants it."""
    file = io.BytesIO()
    savemat(file, {"reconstruction": segmentation}, do_compression=True)
    return file.getvalue()


def _checked(frame: np.ndarray, kept: np.ndarray, name: str) -> np.ndarray:
    if frame.squeeze().shape != (VALUES,):
        raise InputError(f"{name} must be a column of {VALUES} values, not {frame.shape}")
    frame = np.where(np.isfinite(frame), frame, np.nan).ravel()
    if (missing := np.isnan(frame[kept])).mean() > _MOST_MISSING:
        raise InputError(
            f"{name} holds NaN or infinity for {missing.sum()} of the values that its level keeps"
        )
    if not np.nansum(frame[kept] ** 2):
        raise InputError(f"{name} is all zero")
    return frame


def _read(path: Path, *names: str) -> list[np.ndarray]:
    try:
        variables = mat_arrays(path)
    except InputError as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    for name in names:
        if name not in variables:
            raise InputError(f"{path} has no variable {name}")
    return [real_array(variables[name], f"{path}: {name}") for name in names]
