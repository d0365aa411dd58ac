"""The ways in which an array can hold frames: by row, by column or in blocks, among labels, as re and im."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eitrbf.arrays import evenly
from eitrbf.physics.sensor import Sensor
from eitrbf.readers.labels import trimmed
from eitrbf.readers.listing import Lines, Listing
from eitrbf.readers.orders import frame_sizes

_SAMPLED_FRAMES = 12
_SAMPLED_VALUES = 4096  # Of a line.
_SEARCHED_FRAMES = 200  # For those that are not lost.
_LEAST_ALIKE = 0.1  # The share of their values in which two frames of one tank are alike.
_ALIKE = 0.45  # Two values are alike if they differ by less than this share of the larger.
_MEASURABLE = (1e-30, 1e30)  # A smaller magnitude is zero, and a larger one is an overload.


class _Parts(IntEnum):
    """Where real and imaginary parts are taken to be, from the plainest reading to the most far-fetched."""

    IN_PAIRS_OF_LINES = 0
    NOT_APART = 1
    WITHIN_LINES = 2
    IN_LIKE_NEIGHBOURS = 3


class Rank(NamedTuple):
    """Of several arrangements that fit, the lowest is the plainest."""

    unexplained: int  # As in `Trimmed`.
    is_split: bool  # Whether a frame is not simply one row or column.
    drops_empty_lines: bool
    tidiness: int
    parts: _Parts


@dataclass(frozen=True, eq=False)
class Arrangement:
    """It holds views of the array, so that trying one costs no memory."""

    real: np.ndarray  # (n, ...): a frame in each entry, in an order that is still unknown
    imaginary: np.ndarray | None
    electrodes: int
    notes: tuple[str, ...]
    rank: Rank
    is_plain: bool  # False where the sizes may fit by chance, as those of one long list do.

    def __len__(self) -> int:
        return len(self.real)

    @property
    def size(self) -> int:
        return self.real[0].size

    @property
    def is_split(self) -> bool:
        return self.rank.is_split

    @property
    def needs_proof(self) -> bool:
        """Whether it leaves out numbers that do not look like labels."""
        return self.rank.unexplained > 0

    def listed(self, frames: slice | np.ndarray) -> np.ndarray:
        """(frames, size)"""
        values = measurable(self.real[frames])
        if self.imaginary is not None:
            values = values + 1j * measurable(self.imaginary[frames])
        return values.reshape(len(values), -1)

    @cached_property
    def sample(self) -> np.ndarray:
        """A few frames from all over the series, and if possible none that was lost."""
        listed = self.listed(evenly(len(self), _SEARCHED_FRAMES))
        has_values = (np.abs(listed) > 0).any(axis=1)
        if has_values.any():
            listed = listed[has_values]
        return listed[evenly(len(listed), _SAMPLED_FRAMES)]


def measurable(array: np.ndarray) -> np.ndarray:
    """Double precision, with NaN for infinities and for what meters write on overload, such as 9.9e37."""
    least, most = _MEASURABLE
    with np.errstate(invalid="ignore", over="ignore"):
        array = array.astype(complex if np.iscomplexobj(array) else float)
        return np.where(np.abs(array) < most, array * (np.abs(array) > least), np.nan)


def arrangements(listing: Listing) -> Iterator[Arrangement]:
    """Every way to cut the values into frames of a possible size, of those that the listing leaves open."""
    for all_lines, way, emptied in _lines(np.squeeze(listing.values), listing.frames_in, listing.sensor):
        for lines, notes, unexplained in trimmed(all_lines, way):
            if unexplained and listing.sensor.protocol:  # It may be the protocol that lacks a row.
                continue
            for real, imaginary, about_parts, parts in _complex_readings(lines, way, listing.is_complex):
                for electrodes, size in _frame_sizes(listing.sensor, *real.shape):
                    is_cut = real.shape[1] != size
                    if is_cut and listing.frames_in:
                        continue
                    is_split = is_cut or parts == _Parts.IN_LIKE_NEIGHBOURS
                    # A label among whole frames would pass for one. In a block it would spoil the size.
                    tidiness = -lines.size if is_split else lines.size
                    is_one_list = is_cut and len(real) <= 1
                    yield Arrangement(
                        _by_frame(real, size),
                        None if imaginary is None else _by_frame(imaginary, size),
                        electrodes,
                        emptied + notes + about_parts,
                        Rank(unexplained, is_split, bool(emptied), tidiness, parts),
                        is_plain=not (unexplained or is_one_list) and parts < _Parts.WITHIN_LINES,
                    )


def _frame_sizes(sensor: Sensor, count: int, width: int) -> Iterator[tuple[int, int]]:
    """Electrodes and values a frame, where a line is a frame, one drive or pair of it, or all frames."""
    for electrodes, size, pairs in frame_sizes(sensor):
        is_part = pairs is not None and (width == pairs or (width == electrodes and not sensor.protocol))
        if (width == size or is_part or count == 1) and count * width % size == 0:
            yield electrodes, size


def _by_frame(lines: np.ndarray, size: int) -> np.ndarray:
    width = min(lines.shape[1], size)
    return lines.reshape(-1, size // width, width)


def _lines(
    array: np.ndarray, frames_in: Lines | None, sensor: Sensor
) -> Iterator[tuple[np.ndarray, Lines, tuple[str, ...]]]:
    """The array as lines (n, width), what those are in it, and a note."""
    if not array.size:
        return
    if array.ndim > 2:
        yield from ((lines, "rows", ()) for lines in _slices(array, frames_in, sensor))
        return
    table = np.atleast_2d(array)
    tables: list[tuple[np.ndarray, tuple[str, ...]]] = [(table, ())]
    is_empty = np.isnan(table)
    for axis, kind in enumerate(("rows", "columns")):
        filled = ~is_empty.all(axis=1 - axis)
        if filled.any() and not filled.all():
            tables += [
                (each.compress(filled, axis), (*notes, f"empty {kind} left out")) for each, notes in tables
            ]
    for each, notes in tables:
        if frames_in != "columns" or array.ndim < 2:
            yield each, "rows", notes
        if frames_in != "rows" and array.ndim == 2:
            yield each.T, "columns", notes


def _slices(array: np.ndarray, frames_in: Lines | None, sensor: Sensor) -> Iterator[np.ndarray]:
    """Any one axis may count the frames, or all but the first or the last do."""
    sizes = {size * parts for _, size, _ in frame_sizes(sensor) for parts in (1, 2)}
    axes = {"rows": [0], "columns": [array.ndim - 1], None: list(range(array.ndim))}[frames_in]
    for axis in axes:
        if array.size // array.shape[axis] in sizes:
            yield np.moveaxis(array, axis, 0).reshape(array.shape[axis], -1)
    if frames_in != "columns" and array.shape[-1] in sizes:
        yield array.reshape(-1, array.shape[-1])
    if frames_in != "rows" and array.shape[0] in sizes:
        yield array.T.reshape(-1, array.shape[0])


def _complex_readings(
    lines: np.ndarray, way: Lines, is_complex: bool | None
) -> Iterator[tuple[np.ndarray, np.ndarray | None, tuple[str, ...], _Parts]]:
    """The lines as they are and as real and imaginary parts, each with a note."""
    if np.iscomplexobj(lines) or not is_complex:
        yield lines, None, (), _Parts.NOT_APART
    if np.iscomplexobj(lines) or is_complex is False:
        return
    # A column of zeros is how a simulator writes imaginary parts. A row of them is a lost frame.
    if len(lines) % 2 == 0 and (is_complex or _differ(lines[::2], lines[1::2], way == "columns")):
        note = f"{way} read in pairs as real and imaginary parts (--complex no reads each as a frame)"
        yield lines[::2], lines[1::2], (note,), _Parts.IN_PAIRS_OF_LINES
    if lines.shape[1] % 2 == 0:
        real, imaginary = lines[:, ::2], lines[:, 1::2]
        is_likely = is_complex or _differ(real, imaginary, may_be_zero=True)
        parts = _Parts.WITHIN_LINES if is_likely else _Parts.IN_LIKE_NEIGHBOURS
        yield real, imaginary, ("real and imaginary parts in turn",), parts
        real, imaginary = np.hsplit(lines, 2)
        if is_complex or _differ(real, imaginary, may_be_zero=True):
            yield real, imaginary, ("real parts, then imaginary parts",), _Parts.WITHIN_LINES


def _differ(first: np.ndarray, second: np.ndarray, may_be_zero: bool) -> bool:
    """Whether each line of one differs from that of the other more than two frames of one tank do."""
    has_nan = np.isnan(second[:_SAMPLED_FRAMES, :_SAMPLED_VALUES]).all(axis=1).any()
    first, second = (
        np.nan_to_num(measurable(each[:_SAMPLED_FRAMES, :_SAMPLED_VALUES])) for each in (first, second)
    )
    is_there = first.any(axis=1)
    # A lost frame lacks both parts.
    is_paired = (is_there == second.any(axis=1)).all() or (may_be_zero and not (second.any() or has_nan))
    # However large an object is, it leaves some values much as they were.
    is_alike = (first * second > 0) & (
        np.abs(first - second) < _ALIKE * np.maximum(np.abs(first), np.abs(second))
    )
    return bool(is_there.any() and is_paired and (is_alike.mean(axis=1) < _LEAST_ALIKE).all())
