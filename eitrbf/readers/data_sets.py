"""The arrays of a user's own data set or images."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from eitrbf.arrays import index_array, shaped_array
from eitrbf.errors import InputError
from eitrbf.physics.mesh import Mesh
from eitrbf.readers.containers import reading
from eitrbf.readers.matlab import mat_arrays
from eitrbf.resources import require_memory


def every_array(path: Path) -> dict[str, np.ndarray]:
    """Those of an NPZ or MAT file, which may be as large as memory allows."""
    if path.suffix.lower() not in (".npz", ".mat"):
        raise InputError("its name must end in .npz or .mat")
    if path.suffix.lower() == ".mat":
        return mat_arrays(path, most_values=2**31)
    with reading("NumPy"), zipfile.ZipFile(path) as archive, np.load(path, allow_pickle=False) as arrays:
        require_memory(2 * sum(member.file_size for member in archive.infolist()), "reading it")
        return dict(arrays)


def first_index(path: Path) -> int:
    """That from which the arrays of such a file count."""
    return 1 if path.suffix.lower() == ".mat" else 0


def mesh_of(arrays: Mapping[str, np.ndarray], path: Path) -> Mesh:
    """From the `nodes` and `triangles` of that file."""
    first = first_index(path)
    nodes = shaped_array(arrays, "nodes", nodes=None, coordinates=None)
    if nodes.shape[1] == 3 and not np.ptp(nodes[:, 2]):  # As pyEIT and meshio give a flat mesh.
        nodes = nodes[:, :2]
    if nodes.shape[1] != 2:
        raise InputError("its nodes must have x and y alone, or all have the same z")
    triangles = index_array(shaped_array(arrays, "triangles", triangles=None, corners=3), "triangles")
    if triangles.min() < first or triangles.max() >= len(nodes) + first:
        raise InputError(
            f"triangles must count the {len(nodes)} nodes from {first} in such a file, but run from "
            f"{triangles.min()} to {triangles.max()}"
        )
    return Mesh(nodes, triangles - first)
