"""Files of named arrays: NPY, NPZ, and XLSX with its sheets. Nothing is unpickled."""

import warnings
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from eitrbf.errors import InputError
from eitrbf.readers.cells import parse_cell
from eitrbf.readers.limits import MOST_BYTES, check_size
from eitrbf.readers.orders import SMALLEST_FRAME

_ROWS_TO_JUDGE = 200  # Of a sheet, to see whether it holds a frame.


def numpy_arrays(path: Path) -> dict[str, np.ndarray]:
    with reading("NumPy"):
        _check_unpacked(path)
        # Mapping a plain array reads nothing, so a header that claims too much costs no memory.
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"array": loaded}
        with loaded:
            return {name: array for name, array in loaded.items() if array.dtype.kind in "iufc"}


def sheet_rows(path: Path, name: str | None, option: str) -> Iterator[tuple[object, ...]]:
    from openpyxl import load_workbook

    with reading("XLSX"), path.open("rb") as file:
        _check_unpacked(path)
        book = load_workbook(file, read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        for sheet in sheets.values():
            sheet.reset_dimensions()  # Some programs write a wrong size.
        filled = [title for title, sheet in sheets.items() if _holds_a_frame(sheet)]
        sheet = sheets[chosen(sheets, filled, name, option)]
        width = max(map(len, islice(sheet.values, _ROWS_TO_JUDGE)), default=0)
        for row in sheet.values:  # Empty cells at the end of a row are not stored.
            yield *row, *[None] * (width - len(row))


def chosen_array(arrays: Mapping[str, np.ndarray], name: str | None, option: str) -> np.ndarray:
    large = [key for key, array in arrays.items() if array.size >= SMALLEST_FRAME]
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


@contextmanager
def reading(kind: str) -> Iterator[None]:
    """These libraries raise errors of every type on a damaged file, and warn of what we do not read."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError, PermissionError:
        raise
    except Exception as error:
        # NumPy's own message would advise loading the pickle.
        cause = "it holds Python objects, or something else" if "pickle" in str(error) else str(error)[:200]
        raise InputError(f"it is damaged, or is not a {kind} file of plain numbers ({cause})") from error


def _holds_a_frame(sheet: Any) -> bool:
    cells = (parse_cell(value) for row in islice(sheet.values, _ROWS_TO_JUDGE) for value in row)
    return sum(not isinstance(cell, str) for cell in cells) >= SMALLEST_FRAME


def _check_unpacked(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_size(unpacked, MOST_BYTES, "bytes when unpacked")
