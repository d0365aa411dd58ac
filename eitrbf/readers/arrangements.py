"""The ways in which an array can hold frames: by row, by column or in blocks, among labels, as re and im."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from eitrbf.readers.orders import ELECTRODE_COUNTS

_MOST_LABELS = 6


@dataclass(frozen=True, eq=False)
class Arrangement:
    listed: np.ndarray  # (n, size): a frame in each row, in an order that is still unknown
    electrodes: int
    notes: tuple[str, ...]
    rank: tuple[int, ...]  # Of several that fit, the lowest is the plainest reading.
    is_plain: bool  # False where the sizes may fit by chance, as those of one long list do.


def arrangements(array: np.ndarray, is_complex: bool | None) -> Iterator[Arrangement]:
    """Every way to cut `array` into frames of a possible size. `is_complex` None leaves that open too."""
    for table, trimmed in _tables(array):
        for lines, way in ((table, "row"), (table.T, "column")):
            for values, parts, effort in _complex_readings(lines, way, is_complex):
                for electrodes, size in _frame_sizes(*values.shape):
                    is_split = values.shape[1] != size
                    is_plain = effort < 2 and (len(values) > 1 or not is_split)
                    rank = (is_split, table.size, effort)
                    yield Arrangement(values.reshape(-1, size), electrodes, trimmed + parts, rank, is_plain)


def _frame_sizes(rows: int, width: int) -> Iterator[tuple[int, int]]:
    """Electrodes and values a frame, where a row is a frame, one drive or pair of it, or all frames."""
    for electrodes in ELECTRODE_COUNTS:
        # A drive has a value for every pair, or lacks the two, three or four that touch it.
        for pairs in (electrodes, electrodes - 2, electrodes - 3, electrodes - 4):
            size = electrodes * pairs
            if (width in (size, electrodes, pairs) or rows == 1) and rows * width % size == 0:
                yield electrodes, size


def _tables(array: np.ndarray) -> Iterator[tuple[np.ndarray, tuple[str, ...]]]:
    """The array as tables, with and without the rows and columns that may be labels."""
    if not array.size:
        return
    if array.ndim == 3:
        yield array.reshape(len(array), -1), ()
        yield array.reshape(-1, array.shape[2]), ()
        return
    table = np.atleast_2d(array)
    columns = table.shape[1]
    for top in range(min(_labels(table.T), 2) + 1):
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
    if not all(flags):
        return flags.index(False)
    # Readings can be small whole numbers, or the same in every frame. A narrow table of those has no labels.
    return 2 if len(flags) > _MOST_LABELS else 0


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
    first = np.nan_to_num(lines[::2])
    second = np.nan_to_num(lines[1::2])
    norms = np.maximum(np.vecdot(first, first), np.vecdot(second, second))
    return bool((np.vecdot(first, second) < 0.5 * norms).all())
