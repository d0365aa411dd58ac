"""MAT files of every version, and Octave's text files, as named arrays."""

import math
import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from eitrbf.errors import InputError
from eitrbf.readers.containers import reading
from eitrbf.readers.limits import MOST_VALUES, check_size
from eitrbf.readers.orders import ELECTRODE_COUNTS

_OCTAVE_START = re.compile(rb"(#.*\n|\s)*?# name: .*\n# type: ")
_OCTAVE_MATRIX = re.compile(r"(global )?(float |u?int\d+ )?(complex )?matrix")


def mat_arrays(path: Path, most_values: int = MOST_VALUES) -> dict[str, np.ndarray]:
    """A struct's fields are `name.field`. Like frames in a cell or struct array are stacked into one array."""
    from scipy.io import matlab

    with reading("MAT"), path.open("rb") as file:
        if is_octave_text(path):
            variables = _octave_variables(path)
        elif matlab.matfile_version(file)[0] == 2:
            variables = _hdf5_variables(path, most_values)
        else:
            check_size(sum(math.prod(shape) for _, shape, _ in matlab.whosmat(file)), most_values, "values")
            variables = matlab.loadmat(file, simplify_cells=True)
        named = [
            pair for name, value in variables.items() if name[:2] != "__" for pair in _arrays(name, value)
        ]
    return dict(named)


def is_octave_text(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_OCTAVE_START.match(file.read(400)))


def _arrays(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = list(value.ravel("F"))
    if isinstance(value, np.ndarray) and value.dtype.kind in "iufc":
        yield name, value
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _arrays(f"{name}.{key}", inner)
    elif isinstance(value, list) and value:
        if all(isinstance(item, dict) for item in value):  # A struct array
            yield from _arrays(name, {key: [item.get(key) for item in value] for key in value[0]})
        elif (stacked := _stacked(value)) is not None:
            yield name, stacked
        else:
            for number, item in enumerate(value, 1):
                yield from _arrays(f"{name}{{{number}}}", item)


def _stacked(items: list[Any]) -> np.ndarray | None:
    """Items of one shape, none of them a series itself. An empty one is a frame that was lost."""
    if not all(isinstance(item, np.ndarray | np.number | int | float | complex) for item in items):
        return None
    arrays = [np.squeeze(item) for item in items]
    shapes = {each.shape for each in arrays if each.size}
    if len(shapes) != 1 or any(each.dtype.kind not in "iufc" for each in arrays):
        return None
    (shape,) = shapes
    if len(shape) > 1 and max(shape) > ELECTRODE_COUNTS[-1]:
        return None
    return np.array([each if each.size else np.full(shape, np.nan) for each in arrays])


def _hdf5_variables(path: Path, most_values: int) -> dict[str, Any]:
    """Version 7.3. HDF5 can point into other files of this machine, which MATLAB never does."""
    import h5py
    from pymatreader import read_mat

    links: dict[str, object] = {}
    with h5py.File(path, "r") as file:
        file.visititems_links(links.__setitem__)
        size = 0
        for name, link in links.items():
            item = file[name] if isinstance(link, h5py.HardLink) else None
            is_array = isinstance(item, h5py.Dataset)
            if item is None or (is_array and (item.external or item.is_virtual)):
                raise InputError(f"its {name!r} is a link to data elsewhere, which is not followed")
            size += item.size if is_array else 0
    check_size(size, most_values, "values")
    return dict(sorted(read_mat(path).items()))


@dataclass
class _OctaveEntry:
    """All from one "# name:" line to the next."""

    fields: dict[str, str]
    numbers: array = field(default_factory=lambda: array("d"))


def _octave_variables(path: Path) -> dict[str, Any]:
    with path.open(errors="replace") as file:
        entries = iter(_octave_entries(file))
    return {entry.fields["name"]: _octave_value(entry, entries) for entry in entries}


def _octave_entries(lines: Iterable[str]) -> list[_OctaveEntry]:
    entries = [_OctaveEntry({})]  # For the line that says who wrote the file.
    for line in lines:
        if line.startswith("# name: "):
            entries.append(_OctaveEntry({}))
        entry = entries[-1]
        if line.startswith("#"):
            key, _, value = line[1:].partition(":")
            entry.fields[key.strip()] = value.strip()
        elif re.search("matrix$|cell$", entry.fields.get("type", "")):
            entry.numbers.extend(map(float, re.sub("[(,)]", " ", line).replace("NA", "NaN").split()))
            check_size(len(entry.numbers), MOST_VALUES, "values or more")
    return entries[1:]


def _octave_value(entry: _OctaveEntry, following: Iterator[_OctaveEntry]) -> Any:
    """The members of a struct or a cell array are the entries that follow it."""
    kind = entry.fields["type"]
    if kind.endswith("struct"):
        members = (next(following) for _ in range(int(entry.fields["length"])))
        return {member.fields["name"]: _octave_value(member, following) for member in members}
    if not (kind.endswith("cell") or _OCTAVE_MATRIX.fullmatch(kind)):
        return None
    # With "ndims", the shape comes first and the values go column by column.
    axes = int(entry.fields.get("ndims", 0))
    numbers = np.asarray(entry.numbers)
    shape = numbers[:axes].astype(int).tolist() or [int(entry.fields[key]) for key in ("rows", "columns")]
    if kind.endswith("cell"):
        return [_octave_value(next(following), following) for _ in range(math.prod(shape))]
    values = numbers[axes:].view(complex) if "complex" in kind else numbers[axes:]
    return values.reshape(shape, order="F" if axes else "C").squeeze()
