"""The folders and MAT files in which the Kuopio Tomography Challenge 2023 is published."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.io import savemat

from eitrbf.arrays import real_array
from eitrbf.errors import InputError
from eitrbf.instruments.ktc2023.patterns import CURRENTS, SENSE, VALUES
from eitrbf.readers.matlab import mat_arrays

SIDE = 256  # Of a segmentation, in pixels.
_MOST_MISSING = 0.15  # Share of a level's values that a frame may lack: enough for a dead channel.
_SCALES = (0.2, 5)  # The factor between a target's frame and the empty tank's must lie between these.
REFERENCE = "ref.mat"


class _Paths(NamedTuple):
    frames: str  # The folder with REFERENCE and data1.mat, data2.mat, ...
    truth: str


EVALUATION = _Paths("evaluation_datasets/level{level}", "GroundTruths/level_{level}/{number}_true.mat")
TRAINING = _Paths("TrainingData", "GroundTruths/true{number}.mat")


@dataclass(frozen=True)
class LevelFiles:
    """The empty tank of one level, and its targets and truths by number. There may be no truths."""

    level: int
    reference: Path
    targets: dict[int, Path]
    truths: dict[int, Path]

    @property
    def paths(self) -> list[Path]:
        return [self.reference, *self.targets.values(), *self.truths.values()]


def find_files(folder: Path, levels: Sequence[int]) -> list[LevelFiles]:
    """In the training layout, all levels share the same files."""
    if not folder.is_dir():
        raise InputError(f"data.path: {folder} is not a folder")
    for layout in (EVALUATION, TRAINING):
        if (folder / Path(layout.frames).parts[0]).is_dir():
            return [_level_files(folder, level, layout) for level in levels]
    raise InputError(
        f"data.path: {folder} holds neither evaluation_datasets/ nor TrainingData/; see docs/ktc2023.md"
    )


def _level_files(folder: Path, level: int, layout: _Paths) -> LevelFiles:
    inside = folder / layout.frames.format(level=level)
    found = {path.stem.removeprefix("data"): path for path in inside.glob("data*.mat")}
    targets = dict(sorted((int(number), path) for number, path in found.items() if number.isdecimal()))
    scored = targets if (folder / "GroundTruths").is_dir() else {}
    truths = {number: folder / layout.truth.format(level=level, number=number) for number in scored}
    for path in (inside / REFERENCE, *truths.values()):
        if not path.is_file():
            raise InputError(f"level {level} needs {path}, which is missing")
    if not targets:
        raise InputError(f"{inside} holds no target: data1.mat, data2.mat, ...")
    return LevelFiles(level, inside / REFERENCE, targets, truths)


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
    scale = frame[known] @ reference[known] / (reference[known] @ reference[known])
    if not _SCALES[0] < scale < _SCALES[1]:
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
