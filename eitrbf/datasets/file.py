"""A user's own arrays and mesh, used as given. docs/own-method.md lists the arrays."""

import re
from collections.abc import Mapping

import numpy as np

from eitrbf.arrays import shaped_array
from eitrbf.cache import Cache
from eitrbf.datasets.dataset import Dataset, Split
from eitrbf.datasets.settings import DataPlan, FileData, Measuring
from eitrbf.errors import InputError
from eitrbf.instruments.instrument import Instrument, Scaling
from eitrbf.phantoms.inclusions import COLUMNS
from eitrbf.physics.geometry import Geometry
from eitrbf.physics.mesh import Mesh
from eitrbf.readers.data_sets import every_array, mesh_of

Arrays = Mapping[str, np.ndarray]


def plan(data: FileData) -> DataPlan:
    mesh, splits = _read(data)
    count, values = splits["train"].voltages.shape
    tests = {name: len(split.images) for name, split in splits.items() if name != "train"}
    return DataPlan(count, tests, values, len(mesh.triangles), splits["test"].levels)


def load(data: FileData, measuring: Measuring, cache: Cache) -> Dataset:
    mesh, splits = _read(data)
    # Where the frames have unit norm, a method's own noisy copies of them must have it too.
    unit_norm = bool(np.allclose(np.linalg.norm(splits["train"].voltages, axis=1), 1))
    levels = tuple(sorted(splits["test"].levels))
    measuring = measuring.model_copy(update={"test_noise": levels, "normalize": unit_norm})
    instrument = Instrument(measuring.noise_kind, Scaling(unit_norm))
    return Dataset(Geometry(mesh, mesh), instrument, "conductivity", splits, measuring, cache)


def _read(data: FileData) -> tuple[Mesh, dict[str, Split]]:
    (path,) = data.input_files()
    try:
        arrays = every_array(path)
        mesh = mesh_of(arrays, path)
        frames = shaped_array(arrays, "train_frames", phantoms=None, values=None)
        images = shaped_array(arrays, "train_images", phantoms=len(frames), triangles=len(mesh.triangles))
        splits = {"train": Split(images, frames)}
        levels = _levels(arrays)
        others = sorted({name.rpartition("_")[0] for name in arrays if name.endswith(("_frames", "_images"))})
        others.sort(key=lambda name: name != "validation")  # In the order of a simulated data set.
        for name in ("test", *others):
            if name not in splits:
                splits[name] = _test_split(arrays, name, levels, splits["train"])
    except InputError as error:
        raise InputError(f"data.path={data.path}: {error}") from error
    return mesh, splits


def _levels(arrays: Arrays) -> np.ndarray:
    """The noise of each copy of the test frames. Plain frames (n, M) count as one copy with none added."""
    copies = len(arrays["test_frames"]) if np.ndim(arrays.get("test_frames", 0)) == 3 else 1
    levels = np.ravel(arrays.get("test_noise", [])).astype(float)
    if copies == 1 and len(levels) != 1:
        return np.zeros(1)
    if len(set(levels)) != copies or len(levels) != copies or not ((levels >= 0) & (levels < 1)).all():
        raise InputError(
            f"test_noise must give {copies} different shares from 0 to 1, one for each copy of test_frames"
        )
    return levels


def _test_split(arrays: Arrays, name: str, levels: np.ndarray, train: Split) -> Split:
    if not re.fullmatch(r"\w{1,50}", name):
        raise InputError(f"the name of the split {name!r} must be made of letters, digits and underscores")
    frames = shaped_array(
        arrays, f"{name}_frames", levels=len(levels), phantoms=None, values=train.voltages.shape[1]
    )
    images = shaped_array(arrays, f"{name}_images", phantoms=frames.shape[1], triangles=train.images.shape[1])
    phantoms = np.empty(0)
    if f"{name}_phantoms" in arrays:  # They tell which images GREIT's figures are for.
        phantoms = shaped_array(
            arrays, f"{name}_phantoms", phantoms=len(images), inclusions=None, columns=len(COLUMNS)
        )
    return Split(images, phantoms=phantoms, frames=frames, levels=tuple(levels.tolist()))
