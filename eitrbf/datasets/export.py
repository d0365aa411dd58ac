"""Data sets as .npz and .mat files, for training elsewhere. docs/own-method.md lists the arrays."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import savemat

from eitrbf.datasets.dataset import Dataset
from eitrbf.errors import InputError
from eitrbf.files import replacing
from eitrbf.phantoms.inclusions import A, B, X, Y
from eitrbf.physics.wall import Wall

_LARGEST_MAT_ARRAY = 2**31
_PARTS = ("voltages", "images", "phantoms", "regions", "missing", "cases")


def check_ending(path: Path) -> None:
    if path.suffix.lower() not in (".npz", ".mat"):
        raise InputError(f"{path} must end in .npz or .mat")


def write_dataset(dataset: Dataset, path: Path) -> None:
    geometry = dataset.geometry
    is_mat = path.suffix.lower() == ".mat"
    first = 1 if is_mat else 0  # MATLAB counts from 1.
    arrays: dict[str, Any] = {
        "nodes": geometry.in_units(geometry.image_mesh.nodes),
        "triangles": geometry.image_mesh.triangles + first,
        "test_noise": np.array(dataset.levels("test")),
    }
    if geometry.forward:
        protocol = geometry.protocol
        arrays |= {"currents": protocol.currents, "sense": protocol.sense, "drive": protocol.drive + first}
        arrays["reference"] = geometry.reference
    if geometry.body:
        arrays["electrodes"] = geometry.in_units(geometry.body.places)
    for name, split in dataset.splits.items():
        parts = {part: np.asarray(getattr(split, part)) for part in _PARTS}
        if split.phantoms.size and geometry.body and geometry.body.wall:
            parts["phantoms"] = _in_units(split.phantoms, geometry.body.wall)
        if name == "train":
            parts["frames"] = dataset.training_frames()
        else:
            frames = [block.frames for block in dataset.blocks(name)]
            levels = len(dataset.levels(name))
            parts["frames"] = np.stack([np.vstack(frames[level::levels]) for level in range(levels)])
        arrays |= {f"{name}_{part}": array for part, array in parts.items() if array.size}
    if is_mat and max(array.nbytes for array in arrays.values()) >= _LARGEST_MAT_ARRAY:
        raise InputError("a .mat file holds arrays of 2 GB at most: write .npz")
    with replacing(path) as file:
        if is_mat:
            savemat(file, arrays)
        else:
            np.savez(file, **arrays)


def _in_units(phantoms: np.ndarray, wall: Wall) -> np.ndarray:
    scaled = phantoms.copy()
    scaled[..., [X, Y]] = wall.in_units(phantoms[..., [X, Y]]) * (phantoms[..., [A]] > 0)
    scaled[..., [A, B]] *= wall.radius
    return scaled
