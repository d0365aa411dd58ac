"""The arrays of a user's own data set or images."""

import zipfile
from pathlib import Path

import numpy as np

from eitrbf.errors import InputError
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
