"""Files of named arrays: MAT, NPY, NPZ, and XLSX with its sheets. Nothing is unpickled."""

import math
import warnings
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from eitrbf.errors import InputError
from eitrbf.readers.limits import MOST_UNPACKED_BYTES, MOST_VALUES, check_size
from eitrbf.readers.tables import cell_table
from eitrbf.resources import require_memory

_SMALLEST_FRAME = 32


def mat_arrays(path: Path, most_values: int = 4 * MOST_VALUES) -> dict[str, np.ndarray]:
    from scipy.io import matlab

    with _reading("MAT"), path.open("rb") as file:
        if matlab.matfile_version(file)[0] == 2:
            raise InputError("it is a MAT file of version 7.3. Save it again with save(..., '-v7')")
        check_size(sum(math.prod(shape) for _, shape, _ in matlab.whosmat(file)), most_values, "values")
        return dict(_numeric(matlab.loadmat(file, simplify_cells=True)))


def numpy_arrays(path: Path) -> dict[str, np.ndarray]:
    with _reading("NumPy"):
        _check_unpacked(path)
        # Mapping a plain array reads nothing, so a header that claims too much costs no memory.
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return dict(_numeric({"array": loaded}))
        with loaded:
            return dict(_numeric(loaded))


def every_array(path: Path) -> dict[str, np.ndarray]:
    """The arrays in an NPZ or MAT file of a data set, which may be as large as memory allows."""
    if path.suffix.lower() not in (".npz", ".mat"):
        raise InputError("its name must end in .npz or .mat")
    if path.suffix.lower() == ".mat":
        return mat_arrays(path, most_values=2**31)
    with _reading("NumPy"), zipfile.ZipFile(path) as archive, np.load(path, allow_pickle=False) as arrays:
        require_memory(2 * sum(member.file_size for member in archive.infolist()), "reading it")
        return dict(arrays)


def sheet_table(path: Path, name: str | None, option: str) -> np.ndarray:
    from openpyxl import load_workbook

    with _reading("XLSX"), path.open("rb") as file:
        _check_unpacked(path)
        sheets = {
            sheet.title: sheet for sheet in load_workbook(file, read_only=True, data_only=True).worksheets
        }
        rows = {}
        for title, sheet in sheets.items():
            sheet.reset_dimensions()  # Some programs write a wrong size.
            rows[title] = _within_limit(sheet.values)
    filled = [title for title in rows if sum(map(_numbers_in, rows[title])) >= _SMALLEST_FRAME]
    cells = rows[chosen(rows, filled, name, option)]
    width = max(map(len, cells), default=0)
    return cell_table([*row, *[None] * (width - len(row))] for row in cells)


def chosen_array(arrays: Mapping[str, np.ndarray], name: str | None, option: str) -> np.ndarray:
    large = [key for key, array in arrays.items() if array.size >= _SMALLEST_FRAME]
    return arrays[chosen(arrays, large, name, option)]


def chosen(names: Collection[str], likely: list[str], name: str | None, option: str) -> str:
    """`name`, or the only one that can hold a frame."""
    listing = ", ".join(map(repr, (likely or list(names))[:20]))
    if not names:
        raise InputError("it holds no array of numbers")
    if name is not None and name not in names:
        raise InputError(f"it has no {name!r}. Pass {option} with one of {listing}")
    if name is None and len(likely or names) > 1:
        raise InputError(f"it holds {listing}. Say which to read with {option}")
    return name if name is not None else next(iter(likely or names))


def _numbers_in(row: tuple[object, ...]) -> int:
    return sum(str(cell).lstrip("'+-")[:1].isdigit() for cell in row)


def _within_limit(lines: Iterator[tuple[object, ...]]) -> list[tuple[object, ...]]:
    rows = []
    width = 0
    for row in lines:
        rows.append(row)
        width = max(width, len(row))
        check_size(len(rows) * width, MOST_VALUES, "cells or more")
    return rows


def _numeric(variables: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """The arrays of numbers, with the fields of a struct as `name.field`."""
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _numeric(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray) and value.dtype.kind in "iufc" and not name.startswith("__"):
            yield prefix + name, value


def _check_unpacked(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_size(unpacked, MOST_UNPACKED_BYTES, "bytes when unpacked")


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    """These libraries raise errors of every type on a damaged file, and warn of what we do not read."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, PermissionError):
        raise
    except Exception as error:
        # NumPy's own message would advise loading the pickle.
        cause = "it holds Python objects, or something else" if "pickle" in str(error) else str(error)[:200]
        raise InputError(f"it is damaged, or is not a {kind} file of plain numbers ({cause})") from error
