"""The ways in which an array can hold frames: by row, by column or in blocks, among labels, as re and im."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from eitrbf.data.measured.orders import ELECTRODE_COUNTS, frame_sizes

_MOST_LABELS = 6


@dataclass(frozen=True, eq=False)
class Arrangement:
    listed: np.ndarray  # (n, size): a frame in each row, in an order that is still unknown
    electrodes: int
    notes: tuple[str, ...]
    rank: tuple[int, ...]  # Of several that fit, the lowest is the plainest reading.


def arrangements(array: np.ndarray, is_complex: bool | None) -> Iterator[Arrangement]:
    """Every way to cut `array` into frames of a possible size. `is_complex` None leaves that open too."""
    for table, trimmed in _tables(array):
        for lines, way in ((table, "row"), (table.T, "column")):
            for values, parts, effort in _complex_readings(lines, way, is_complex):
                for electrodes in ELECTRODE_COUNTS:
                    for size in frame_sizes(electrodes):
                        width = values.shape[1]
                        in_blocks = width in (electrodes, size // electrodes) or len(values) == 1
                        if width == size or (in_blocks and values.size % size == 0):
                            rank = (width != size, table.size, effort)
                            yield Arrangement(values.reshape(-1, size), electrodes, trimmed + parts, rank)


def _tables(array: np.ndarray) -> Iterator[tuple[np.ndarray, tuple[str, ...]]]:
    """The array as tables, with and without the rows and columns that may be labels."""
    if array.ndim == 3:
        yield array.reshape(len(array), -1), ()
        yield array.reshape(-1, array.shape[2]), ()
        return
    table = np.atleast_2d(array)
    columns = table.shape[1]
    for top in range(_labels(table.T) + 1):
        body = table[top:]
        for left, right in product(range(_labels(body) + 1), range(_labels(body[:, ::-1]) + 1)):
            if left + right < columns:
                counts = {"row(s)": top, "column(s)": left + right}
                notes = [f"{count} {kind} of labels left out" for kind, count in counts.items() if count]
                yield body[:, left : columns - right], tuple(notes)
    empty = np.isnan(table)
    if (empty.all(axis=0).any() or empty.all(axis=1).any()) and not empty.all():
        yield table[~empty.all(axis=1)][:, ~empty.all(axis=0)], ("empty rows or columns left out",)


def _labels(table: np.ndarray) -> int:
    """How many columns at the left may be counters, times or electrode numbers."""

    def is_label(column: np.ndarray) -> bool:
        values = column[~np.isnan(column)]
        if values.imag.any() or not values.size:
            return False
        whole = (values == values.round()).all()
        counts = (np.diff(values.real) >= 0).all() and (whole or len(values) > 2)
        return bool(counts or (whole and values.real.min() >= 0 and values.real.max() <= 64))

    flags = [is_label(column) for column in table.T[: _MOST_LABELS + 1]]
    if all(flags) and len(flags) <= _MOST_LABELS:  # Labels of nothing: these are small whole readings.
        return 0
    return [*flags[:_MOST_LABELS], False].index(False)


def _complex_readings(
    lines: np.ndarray, way: str, is_complex: bool | None
) -> Iterator[tuple[np.ndarray, tuple[str, ...], int]]:
    """The lines as they are and as real and imaginary parts, each with a note and how far-fetched it is."""
    if np.iscomplexobj(lines) or not is_complex:
        yield lines, (), 1
    if np.iscomplexobj(lines) or is_complex is False:
        return
    if len(lines) % 2 == 0 and (is_complex or _alternate(lines)):
        note = f"{way}s read in pairs as real and imaginary parts (--complex no reads each as a frame)"
        yield lines[::2] + 1j * lines[1::2], (note,), 0
    if lines.shape[1] % 2 == 0:
        yield lines[:, ::2] + 1j * lines[:, 1::2], ("real and imaginary parts in turn",), 2
        real, imaginary = np.hsplit(lines, 2)
        if len(lines) > 1 or is_complex or _alternate(np.vstack([real, imaginary])):
            yield real + 1j * imaginary, ("real parts, then imaginary parts",), 2


def _alternate(lines: np.ndarray) -> bool:
    """Whether every second line differs from the one before it more than two frames of one tank do."""
    first, second = np.nan_to_num(lines[::2]), np.nan_to_num(lines[1::2])
    norms = np.maximum(np.vecdot(first, first), np.vecdot(second, second))
    return bool((np.vecdot(first, second) < 0.5 * norms).all())
