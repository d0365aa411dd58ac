"""A set-up from its three parts: the outline or a mesh, the electrodes' places and the protocol.

docs/own-body.md describes the files.
"""

import io
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from eitrbf.arrays import finite_array, shaped_array
from eitrbf.errors import InputError
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.protocol import Protocol, pair_protocol
from eitrbf.physics.sensor import ELECTRODE_LIMITS, USUAL_SENSOR, Sensor
from eitrbf.physics.wall import Wall, boundary_loops
from eitrbf.readers.columns import read_columns
from eitrbf.readers.containers import reading
from eitrbf.readers.data_sets import every_array, first_index, mesh_of
from eitrbf.readers.limits import check_size

Part = str | Path | ArrayLike | None  # A file, or its table as an array.
_TABLES = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xlsm", "")
ARRAY_ENDINGS = (".npz", ".mat")
_CORNER = {"x": ["x"], "y": ["y"]}
_PLACE = _CORNER | {"width": ["width", "w", "diameter", "length"]}
_NUMBER = {"number": ["number", "electrode", "no", "no.", "nr", "id", "index"]}
_PAIRS = {"source": ["source", "a"], "sink": ["sink", "b"], "plus": ["plus", "m"], "minus": ["minus", "n"]}
_COUNT_ADVICE = ". It names a file of places; the number of electrodes follows from the frames"
_MOST_CORNERS = 100_000
_LONGEST_FRAME = 4096  # In values. Judging one takes matrices of this size squared.
_MOST_MESH_BYTES = 200 * 2**20


def read_sensor(outline: Part | Mesh | Wall, electrodes: Part, protocol: Part | Protocol) -> Sensor:
    """Each may be left out, as None.

    outline: a table of corners x, y; a mesh file; or a `Mesh`.
    electrodes: a table of each one's middle x, y, and perhaps its width, in the outline's unit.
    protocol: a table of source, sink, plus, minus, counted from 1; a file of the arrays currents, sense and drive;
        or a `Protocol`.
    """
    if outline is None and electrodes is None and protocol is None:
        return USUAL_SENSOR
    wall = _read("outline", outline, _wall)
    places = read_electrodes(electrodes)
    listed = _read(
        "protocol", protocol, lambda part: _protocol(part, None if places is None else len(places))
    )
    return Sensor(wall, places, listed)


def read_electrodes(electrodes: Part) -> np.ndarray | None:
    """(L, 2), or (L, 3) with their widths."""
    return _read("electrodes", electrodes, _places)


def _read(role: str, part: Any, reader: Callable[[Any], Any]) -> Any:
    if part is None:
        return None
    name = role
    if isinstance(part, str | Path):
        name = f"{role} {part}"
        part = Path(part).expanduser()
    try:
        if isinstance(part, Path) and not part.is_file():
            raise InputError("there is no such file" + (_COUNT_ADVICE if part.name.isdecimal() else ""))
        return reader(part)
    except InputError as error:
        raise InputError(f"cannot use the {name}: {error}") from error


def _table(part: Any, spellings: Mapping[str, Sequence[str]], needed: int) -> dict[str, np.ndarray]:
    """By column, with the place of each row for messages as "row"."""
    if isinstance(part, Path):
        columns, lines = read_columns(part, spellings, needed)
        return columns | {"row": np.char.add("line ", lines.astype(str))}
    array = finite_array(part, "it")
    if array.ndim != 2 or not needed <= array.shape[1] <= len(spellings) or not array.size:
        raise InputError(
            f"it must be a file, or rows of {', '.join(list(spellings)[:needed])}, not {array.shape}"
        )
    rows = np.char.add("row ", np.arange(1, len(array) + 1).astype(str))
    return dict(zip(spellings, array.T, strict=False)) | {"row": rows}


def _wall(part: Any) -> Wall:
    if isinstance(part, Wall):
        return part
    if isinstance(part, Path) and part.suffix.lower() in ARRAY_ENDINGS:
        part = mesh_of(every_array(part), part)
    elif isinstance(part, Path) and part.suffix.lower() not in _TABLES:
        part = _meshio_mesh(part)
    if isinstance(part, Mesh):
        return Wall.of(*boundary_loops(part))
    table = _table(part, _CORNER, 2)
    check_size(len(table["x"]), _MOST_CORNERS, "corners", "Simplify the outline")
    return Wall.of(np.column_stack([table["x"], table["y"]]))


def _meshio_mesh(path: Path) -> Mesh:
    import meshio

    check_size(path.stat().st_size, _MOST_MESH_BYTES, "bytes", "Give a coarser mesh, or its outline")
    # meshio prints what each of its readers makes of a file, and exits if none takes it.
    with reading("mesh"), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        try:
            read = meshio.read(path)
        except SystemExit:
            raise InputError("it is damaged, or is no mesh that meshio knows") from None
    faces = [block.data[:, :3] for block in read.cells if block.type.startswith(("triangle", "quad"))]
    faces += [block.data[:, [0, 2, 3]] for block in read.cells if block.type.startswith("quad")]
    if not faces or any(block.dim == 3 for block in read.cells):
        raise InputError("it must be a flat mesh of triangles or quadrilaterals")
    # Some formats list a node again for each face or part.
    nodes, merged = np.unique(read.points, axis=0, return_inverse=True)
    return mesh_of({"nodes": nodes, "triangles": merged.ravel()[np.vstack(faces)]}, path)


def _places(part: Any) -> np.ndarray:
    table = _table(part, _PLACE | _NUMBER, 2)
    places = np.column_stack([table[name] for name in _PLACE if name in table])
    if "width" in table and np.array_equal(table["x"], np.arange(1, len(places) + 1)):
        raise InputError("its first column seems to number the electrodes. Head the columns as number, x, y")
    if "width" in table and (table["width"] <= 0).any():
        raise InputError(f"{table['row'][table['width'].argmin()]} has a width that is not positive")
    if "number" not in table:
        return places
    if not np.array_equal(np.sort(table["number"]), np.arange(1, len(places) + 1)):
        raise InputError(f"its electrodes must be numbered from 1 to {len(places)}, each once")
    return places[np.argsort(table["number"])]


def _protocol(part: Any, electrodes: int | None) -> Protocol:
    if isinstance(part, Path) and part.suffix.lower() in ARRAY_ENDINGS:
        part = _protocol_of(every_array(part), first_index(part))
    protocol = part if isinstance(part, Protocol) else _pairs(_table(part, _PAIRS, len(_PAIRS)), electrodes)
    if not len(protocol.currents) <= len(protocol) <= _LONGEST_FRAME:
        raise InputError(
            f"it has {len(protocol):,} values, and {len(protocol.currents)} to {_LONGEST_FRAME} are possible"
        )
    is_idle = ~(protocol.driven.any(axis=1) & np.ptp(protocol.sense, axis=1).astype(bool))
    if is_idle.any():
        raise InputError(f"value {is_idle.argmax() + 1} has no current, or reads no difference")
    return protocol


def _protocol_of(arrays: Mapping[str, np.ndarray], first: int) -> Protocol:
    currents = shaped_array(arrays, "currents", electrodes=None, drives=None)
    sense = shaped_array(arrays, "sense", values=None, electrodes=len(currents))
    drive = shaped_array(
        {name: np.ravel(array) for name, array in arrays.items()}, "drive", values=len(sense)
    )
    if drive.min() != first:
        raise InputError(f"drive must count the columns of currents from {first} in such a file")
    return Protocol(currents, sense, drive - first)


def _pairs(table: Mapping[str, np.ndarray], electrodes: int | None) -> Protocol:
    numbers = np.column_stack([table[name] for name in _PAIRS])
    last = electrodes or ELECTRODE_LIMITS[1]
    is_unknown = (numbers != numbers.round()) | (numbers < 1) | (numbers > last)
    if is_unknown.any():
        row, column = np.argwhere(is_unknown)[0]
        raise InputError(
            f"{table['row'][row]} names electrode {numbers[row, column]:g}, and they are counted from 1 to {last}"
        )
    is_same = (numbers[:, ::2] == numbers[:, 1::2]).any(axis=1)
    if is_same.any():
        raise InputError(f"{table['row'][is_same.argmax()]} has one electrode at both ends of a pair")
    return pair_protocol(numbers.astype(int) - 1, electrodes or int(numbers.max()))
