"""From a laboratory's files to frames."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from eitrbf.errors import InputError
from eitrbf.readers import containers
from eitrbf.readers.devices import kuopio_frames, sciospec_frames
from eitrbf.readers.frames import Frames
from eitrbf.readers.interpret import interpret
from eitrbf.readers.limits import MOST_FILE_BYTES, MOST_VALUES, check_size
from eitrbf.readers.tables import decoded, text_table
from eitrbf.validation import Strict, validated

Source = str | Path | Sequence[str | Path] | np.ndarray
_ENDINGS = (".csv", ".tsv", ".txt", ".dat", ".eit", ".mat", ".npy", ".npz", ".xlsx")
Skip = Annotated[int, Field(ge=0, le=62)]


class _Options(Strict):
    variable: str | None
    frame: str | None
    frequency: Annotated[int, Field(ge=1)] | None
    is_complex: bool | None
    drive_skip: Skip
    sense_skip: Skip
    option_prefix: str


def read_frames(
    source: Source,
    variable: str | None = None,
    *,
    frame: int | str | None = None,
    frequency: int | None = None,
    is_complex: bool | None = None,
    drive_skip: int = 0,
    sense_skip: int = 0,
    option_prefix: str = "--",
) -> Frames:
    """The frames in a file, in several files, in a folder of files or in an array.

    variable: the array of a MAT or NPZ file, or the sheet of a workbook.
    frame: one frame, or a range such as "2:50" or "2:", counted from 1 and with both ends.
    frequency: which of a Sciospec file's frequencies, counted from 1.
    is_complex: whether real numbers are re, im pairs. None decides from the numbers.
    drive_skip, sense_skip: the pattern of a file that does not state it; see `skip_protocol`.
    option_prefix: how messages spell the options `variable` and `frame`.
    """
    options = validated(_Options, {name: value for name, value in locals().items() if name != "source"})
    items = [source] if isinstance(source, np.ndarray) else _paths(source)
    parts: list[Frames] = []
    total = 0
    for item in items:
        name = "the array" if isinstance(item, np.ndarray) else str(item)
        try:
            part = replace(_at_frequency(_read(item, options), options.frequency), source=name)
            check_size(total := total + part.voltages.size, MOST_VALUES, "values with those before it")
        except InputError as error:
            raise InputError(f"cannot read {name}: {error}") from error
        parts.append(part.like(parts[0]) if parts else part)
    name = f"{parts[0].source} and {len(parts) - 1} more" if len(parts) > 1 else parts[0].source
    voltages = np.vstack([part.voltages for part in parts])
    return _selected(replace(parts[0], voltages=voltages, source=name), options)


def _paths(source: str | Path | Sequence[str | Path]) -> list[Path]:
    given: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    if not given or not all(isinstance(path, str | Path) for path in given):
        raise InputError("give the path of a file or folder, a list of paths, or a NumPy array")
    paths = []
    for path in (Path(path).expanduser() for path in given):
        if path.is_dir():
            found = [file for file in path.glob("[!.~]*") if file.suffix.lower() in _ENDINGS]
            if len({file.suffix.lower() for file in found}) != 1:
                raise InputError(f"the folder {path} must hold files of just one kind: {', '.join(_ENDINGS)}")
            paths += sorted(found, key=_natural_order)
        else:
            paths.append(path)
    return paths


def _natural_order(path: Path) -> str:
    """Puts frame_2 before frame_10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name)


def _read(item: Path | np.ndarray, options: _Options) -> Frames:
    content = item if isinstance(item, np.ndarray) else _content(item, options)
    if isinstance(content, Frames):
        return content
    if content.dtype.kind not in "iufc":
        raise InputError(f"it must hold numbers, not {content.dtype}")
    check_size(content.size, MOST_VALUES, "values")
    return interpret(np.asarray(content), (options.drive_skip, options.sense_skip), options.is_complex)


def _content(path: Path, options: _Options) -> Frames | np.ndarray:
    if not path.is_file():
        raise InputError("there is no such file")
    if not path.stat().st_size:
        raise InputError("it is empty")
    check_size(path.stat().st_size, MOST_FILE_BYTES, "bytes")
    ending = path.suffix.lower()
    option = f"{options.option_prefix}variable"
    if ending in (".mat", ".npy", ".npz"):
        arrays = containers.mat_arrays(path) if ending == ".mat" else containers.numpy_arrays(path)
        frames = kuopio_frames(arrays, options.variable)
        return frames or containers.chosen_array(arrays, options.variable, option)
    if ending in (".xlsx", ".xlsm"):
        return containers.sheet_table(path, options.variable, option)
    if options.variable is not None:
        raise InputError(
            f"a text file has no variables. Choose a part of it with {options.option_prefix}frame"
        )
    text = decoded(path.read_bytes())
    return sciospec_frames(text) if ending == ".eit" else text_table(text)


def _at_frequency(frames: Frames, frequency: int | None) -> Frames:
    if frequency is None:
        return frames
    if frequency > frames.frequencies:
        raise InputError(f"--frequency counts from 1, and it has {frames.frequencies}")
    return replace(frames, voltages=frames.voltages[frequency - 1 :: frames.frequencies], frequencies=1)


def _selected(frames: Frames, options: _Options) -> Frames:
    option = f"{options.option_prefix}frame"
    count = len(frames)
    span = re.fullmatch(r"(\d{1,9})?(:)?(\d{1,9})?", ":" if options.frame is None else options.frame)
    first, last = (
        (int(span[1] or 1), int(span[3] or (count if span[2] else span[1]))) if span and span[0] else (0, 0)
    )
    if not 1 <= first <= last <= count:
        raise InputError(
            f"{option} must be a number or a range such as 2:5, from 1 to {count}: {frames.source} holds "
            f"{count} frame(s) ({'; '.join(frames.notes)})"
        )
    voltages = frames.voltages[first - 1 : last]
    return replace(frames, voltages=voltages, first=first, frequencies=min(frames.frequencies, len(voltages)))
