"""The challenge's MAT files, its current patterns and the values that each level keeps."""

import io
from pathlib import Path

import numpy as np
from scipy.io import loadmat, savemat

from eitrbf.arrays import real_array
from eitrbf.data.ktc2023.tank import ELECTRODES
from eitrbf.errors import InputError

SIDE = 256  # Of a segmentation, in pixels.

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


def read_reference(path: Path) -> np.ndarray:
    """(2356,): the empty tank."""
    frame = _read_frame(path, "Uelref", "Injref")
    if not np.isfinite(frame).all():
        raise InputError(f"{path}: Uelref holds NaN or infinity, but calibration needs every value")
    return frame


def read_target(path: Path, kept: np.ndarray) -> np.ndarray:
    """(2356,), with NaN outside the mask `kept`, whatever the file holds there."""
    frame = _read_frame(path, "Uel", "Inj")
    if missing := (~np.isfinite(frame[kept])).sum():
        raise InputError(
            f"{path}: Uel holds NaN or infinity for {missing} of the values that its level keeps"
        )
    return np.where(kept, frame, np.nan)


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


def _read_frame(path: Path, voltages: str, currents: str) -> np.ndarray:
    frame, injected, sense = _read(path, voltages, currents, "Mpat")
    if frame.size != VALUES or frame.squeeze().ndim != 1:
        raise InputError(f"{path}: {voltages} must be a column of {VALUES} values, not {frame.shape}")
    if not (np.array_equal(np.sign(injected), CURRENTS.T) and np.array_equal(sense, SENSE)):
        raise InputError(f"{path}: {currents} and Mpat are not the patterns of KTC2023")
    return frame.ravel()


def _read(path: Path, *names: str) -> list[np.ndarray]:
    try:
        variables = loadmat(path)
    except Exception as error:  # SciPy raises many types for a damaged file.
        raise InputError(f"{path} cannot be read as a MAT file: {error}") from error
    for name in names:
        if name not in variables:
            raise InputError(f"{path} has no variable {name}")
    return [real_array(variables[name], f"{path}: {name}") for name in names]
