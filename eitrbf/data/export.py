"""Data sets as .npz and .mat files, for training elsewhere. docs/own-method.md lists the arrays."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import savemat

from eitrbf.data.dataset import Dataset
from eitrbf.errors import InputError
from eitrbf.files import replacing

_LARGEST_MAT_ARRAY = 2**31


def check_ending(path: Path) -> None:
    if path.suffix.lower() not in (".npz", ".mat"):
        raise InputError(f"{path} must end in .npz or .mat")


def write_dataset(dataset: Dataset, path: Path, noise: float, test_noise: Sequence[float]) -> None:
    mesh, protocol = dataset.geometry.image_mesh, dataset.geometry.protocol
    is_mat = path.suffix.lower() == ".mat"  # MATLAB counts from 1.
    arrays: dict[str, Any] = {
        "nodes": mesh.nodes,
        "triangles": mesh.triangles + is_mat,
        "currents": protocol.currents,
        "sense": protocol.sense,
        "drive": protocol.drive + is_mat,
        "reference": dataset.geometry.reference,
        "test_noise": np.array(test_noise),
    }
    for name, split in dataset.splits.items():
        if name == "train":
            frames = dataset.training_frames(noise)
        else:
            frames = np.stack([dataset.frames(name, level) for level in test_noise])
        parts = {
            "frames": frames,
            "voltages": split.voltages,
            "images": split.images,
            "phantoms": split.phantoms,
        }
        arrays |= {f"{name}_{part}": array for part, array in parts.items()}
    if is_mat and max(array.nbytes for array in arrays.values()) >= _LARGEST_MAT_ARRAY:
        raise InputError("a .mat file holds arrays of 2 GB at most: write .npz")
    with replacing(path) as file:
        if is_mat:
            savemat(file, arrays)
        else:
            np.savez(file, **arrays)
