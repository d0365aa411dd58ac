"""From a laboratory's files to frames."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from eitrbf.errors import InputError
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.protocol import Protocol, skip_protocol
from eitrbf.physics.sensor import USUAL_SENSOR, Sensor, rough_body
from eitrbf.progress import progress
from eitrbf.readers.formats import ENDINGS, read_file
from eitrbf.readers.frames import Frames
from eitrbf.readers.interpret import interpret
from eitrbf.readers.limits import MOST_VALUES, check_size
from eitrbf.readers.listing import Lines, Listing
from eitrbf.readers.orders import OrderKind
from eitrbf.readers.sensor import Part, read_sensor
from eitrbf.validation import Positive, Strict, validated

Source = str | Path | Sequence[str | Path] | np.ndarray
Skip = Annotated[int, Field(ge=0, le=62)]


class Layout(Strict):
    """What the user states about all the files of one measurement. `read_frames` explains the fields."""

    frequency: Annotated[int, Field(ge=1)] | None = None
    is_complex: bool | None = None
    drive_skip: Skip = 0
    sense_skip: Skip = 0
    order: OrderKind | None = None
    frames_in: Lines | None = None
    frame_rate: Positive | None = None


class _Choice(Strict):
    variable: str | None
    frame: str | None


def read_frames(
    source: Source,
    variable: str | None = None,
    *,
    frame: int | str | None = None,
    frequency: int | None = None,
    is_complex: bool | None = None,
    drive_skip: int = 0,
    sense_skip: int = 0,
    order: OrderKind | None = None,
    frames_in: Lines | None = None,
    frame_rate: float | None = None,
    outline: Part | Mesh = None,
    electrodes: Part = None,
    protocol: Part | Protocol = None,
) -> Frames:
    """The frames in a file, in several files, in a folder of files or in an array.

    variable: the array of a MAT or NPZ file, or the sheet of a workbook.
    frame: one frame, or a range such as "2:50" or "2:", counted from 1 and with both ends.
    frequency: which of a Sciospec file's frequencies, counted from 1.
    is_complex: whether real numbers are re, im pairs. None decides from the numbers, as for the next two.
    order: "fixed", "rotating" or "potentials". The values are then taken as they are, however they look.
    frames_in: "rows" or "columns", where each of those is one frame.
    drive_skip, sense_skip: the pattern of a file that does not state it; see `skip_protocol`.
    frame_rate: frames a second, in place of what the file tells.
    outline, electrodes, protocol: of a body that is no disc with an even ring; see `read_sensor`.
    """
    given = locals()
    layout = validated(Layout, {name: given[name] for name in Layout.model_fields})
    choice = validated(_Choice, {"variable": variable, "frame": frame})
    (frames,) = read_together(
        [(source, choice.variable, "--")], layout, read_sensor(outline, electrodes, protocol)
    )
    return frames.chosen(choice.frame, "--frame")


def read_together(
    parts: Sequence[tuple[Source, str | None, str]], layout: Layout, sensor: Sensor = USUAL_SENSOR
) -> list[Frames]:
    """The frames of each part: a source, its variable, and how messages begin its options, such as "--".

    The parts come from one instrument, so each helps to find the order of the others. The reference goes first.
    """
    if sensor.protocol and (layout.drive_skip or layout.sense_skip or layout.order not in (None, "fixed")):
        raise InputError("the protocol states the pairs and their order, so leave out the skips and --order")
    contents = [_contents(*part, layout, sensor) for part in parts]
    listings = [content for files in contents for content in files if isinstance(content, Listing)]
    interpreted = dict(zip(listings, interpret(listings), strict=True))
    return [
        _joined([interpreted[each] if isinstance(each, Listing) else each for each in files], layout)
        for files in contents
    ]


def _contents(
    source: Source, variable: str | None, prefix: str, layout: Layout, sensor: Sensor
) -> list[Frames | Listing]:
    items: Sequence[Path | np.ndarray] = [source] if isinstance(source, np.ndarray) else _paths(source)
    contents: list[Frames | Listing] = []
    total = 0
    for item in progress(items, "Reading"):
        name = "the array" if isinstance(item, np.ndarray) else str(item)
        try:
            if not isinstance(item, np.ndarray):
                content = read_file(item, variable, prefix, may_pair=layout.is_complex is not False)
            elif variable is None:
                content = Listing(item)
            else:
                raise InputError("it has no variables")
            if isinstance(content, Listing):
                content = _as_stated(content, layout, sensor)
            elif sensor.protocol:
                content = on_sensor(_at_frequency(content, layout), sensor)
            else:
                content = on_sensor(_in_pattern(_at_frequency(content, layout), layout), sensor)
            total += content.values.size if isinstance(content, Listing) else content.voltages.size
            check_size(total, MOST_VALUES, "values with those before it" if contents else "values")
        except InputError as error:
            raise InputError(f"cannot read {name}: {error}") from error
        contents.append(replace(content, source=name))
    return contents


def _as_stated(listing: Listing, layout: Layout, sensor: Sensor) -> Listing:
    """What the user states goes before what the format does."""
    values = np.asarray(listing.values)
    if values.dtype.kind not in "iufc":
        raise InputError(f"it must hold numbers, not {values.dtype}")
    if layout.frequency not in (None, 1):
        raise InputError("--frequency counts from 1, and it has 1")
    if sensor.protocol and listing.order == "rotating":  # The protocol's rows give the order instead.
        listing = replace(listing, order=None)
    stated = layout.model_dump(include={"order", "frames_in", "is_complex"}, exclude_none=True)
    skips = layout.drive_skip, layout.sense_skip
    return replace(listing, values=values, skips=skips, sensor=sensor, **stated)


def on_sensor(frames: Frames, sensor: Sensor) -> Frames:
    """Frames whose protocol is known, as those of this sensor."""
    if sensor.is_usual and frames.body is not None:
        raise InputError(
            f"{frames.source} was read with an outline, electrodes or a protocol. Give the same here"
        )
    if sensor.electrodes not in (None, frames.electrodes):
        raise InputError(
            f"the frames are of {frames.electrodes} electrodes, and the set-up has {sensor.electrodes}"
        )
    matched = frames.within(sensor.protocol.only_trusted()) if sensor.protocol else frames
    if matched is None:
        raise InputError("the frames have their own pattern, which lacks values that the protocol lists")
    return replace(matched, body=rough_body(sensor, frames.electrodes))


def _at_frequency(frames: Frames, layout: Layout) -> Frames:
    """Of a file that states its own protocol."""
    if layout.order or layout.frames_in:
        raise InputError("it states its own order, so leave out --order and --frames-in")
    if layout.frequency:
        if layout.frequency > frames.frequencies:
            raise InputError(f"--frequency counts from 1, and it has {frames.frequencies}")
        voltages = frames.voltages[layout.frequency - 1 :: frames.frequencies]
        frames = replace(frames, voltages=voltages, frequencies=1)
    return frames


def _in_pattern(frames: Frames, layout: Layout) -> Frames:
    """Without a choice, the adjacent pattern: it holds all that four electrodes can measure."""
    skips = layout.drive_skip, layout.sense_skip
    asked = frames.within(skip_protocol(frames.electrodes, *skips))
    if asked is None and any(skips):
        raise InputError(
            "it states its own pattern, which is another. Leave out --drive-skip and --sense-skip"
        )
    if asked is None:
        taken = f"own {frames.protocol.currents.shape[1]} drives"
    else:
        taken = f"{frames.electrodes} {'chosen' if any(skips) else 'adjacent'} drives"
    return replace(asked or frames, notes=(f"{frames.notes[0]}, with its {taken}",))


def _joined(parts: list[Frames], layout: Layout) -> Frames:
    first = replace(parts[0], rate=layout.frame_rate or parts[0].rate)
    if len(parts) == 1:
        return first
    voltages = np.vstack([part.like(first).voltages for part in parts])
    return replace(first, voltages=voltages, source=f"{first.source} and {len(parts) - 1} more")


def _paths(source: str | Path | Sequence[str | Path]) -> list[Path]:
    given: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    if not given or not all(isinstance(path, str | Path) for path in given):
        raise InputError("give the path of a file or folder, a list of paths, or a NumPy array")
    paths = []
    for path in (Path(path).expanduser() for path in given):
        if path.is_dir():
            found = [file for file in path.glob("[!.~]*") if file.suffix.lower() in ENDINGS]
            if len({file.suffix.lower() for file in found}) > 1:  # A log beside the frames is none of them.
                found = [file for file in found if file.suffix.lower() != ".log"]
            if len({file.suffix.lower() for file in found}) != 1:
                raise InputError(f"the folder {path} must hold files of just one kind: {', '.join(ENDINGS)}")
            paths += sorted(found, key=_natural_order)
        else:
            paths.append(path)
    return paths


def _natural_order(path: Path) -> str:
    """Puts frame_2 before frame_10, and 0.25s before 0.5s."""

    def padded(number: re.Match[str]) -> str:
        return number[1].zfill(20) + (number[2] or "").ljust(20, "0")

    return re.sub(r"(\d+)(?:\.(\d+))?", padded, path.stem)
