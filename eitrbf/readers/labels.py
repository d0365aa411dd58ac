"""The rows and columns of an array that hold no voltages: counters, times, currents, phases and totals."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from eitrbf.errors import InputError
from eitrbf.readers.listing import Lines
from eitrbf.readers.orders import ELECTRODE_COUNTS, SMALLEST_FRAME

_MOST_LABELS = 6  # At each side.
_USUAL_LABELS = 2  # Where more than the most look like labels, they are readings, but for so many.
_MOST_UNEXPLAINED = 2
# A line is no frame if its `_spread` is below this, and below this share of the widest line's.
_STEADY = 0.5
_STEADY_SHARE = 0.25
_CONSTANT = 0.1  # With a greater spread, its correlation with that line must also be below the next.
_UNRELATED = 0.3
_SAMPLED = 2000  # Values of a line, by which it is judged.


class Trimmed(NamedTuple):
    lines: np.ndarray
    notes: tuple[str, ...]
    unexplained: int  # Places at the ends of each line that were left out, and do not look like labels.


def trimmed(lines: np.ndarray, way: Lines) -> Iterator[Trimmed]:
    """The `lines` (n, width), with and without what may be labels. `way` is what they are in the file."""
    across = "columns" if way == "rows" else "rows"
    leading, trailing = _label_lines(lines, way)
    if way == "columns" and lines.shape[1] >= SMALLEST_FRAME and leading < len(lines):
        _check_electrode_numbers(lines[:leading])
    for first, last in product(range(leading + 1), range(trailing + 1)):
        body = lines[first : len(lines) - last]
        if not len(body):
            continue
        notes = [f"{first + last} of the {way} left out as no frames"] if first + last else []
        if any(_direction(line) < 0 for line in [*lines[:first], *lines[len(lines) - last :]]):
            body = body[:, ::-1]
            notes.append(f"{across} put in the order of their numbers")
        width = body.shape[1]
        on_left = _label_places(body.T)
        clocks = _leading([_is_clock(place) for place in body.T[:on_left]])
        on_right = _label_places(body.T[::-1])
        if width > 1 and (body[:, -1] == body[:, -2]).all():  # The last value was written again.
            on_right = max(on_right, 1)
        for left, right in product(*(range(count + _MOST_UNEXPLAINED + 1) for count in (on_left, on_right))):
            unexplained = max(0, left - on_left) + max(0, right - on_right)
            if left + right < width and unexplained <= _MOST_UNEXPLAINED and left >= clocks:
                cut = [f"{left + right} of the {across} left out as no voltages"] if left + right else []
                yield Trimmed(body[:, left : width - right], (*notes, *cut), unexplained)


def _check_electrode_numbers(labels: np.ndarray) -> None:
    """Columns of the drives' and pairs' electrodes are not followed, so they must not say anything unusual."""
    runs = [
        values[np.diff(values, prepend=-1) != 0] for values in map(_known, labels) if _is_electrodes(values)
    ]
    runs = [run for run in runs if len(run) >= ELECTRODE_COUNTS[0]]
    drives = [run for run in runs if len(run) == min(map(len, runs))]  # They change least often.
    if len(runs) > 1 and not any((run[:3] == run.min() + np.arange(3)).all() for run in drives):
        raise InputError(
            "its columns of electrode numbers do not begin with the first drive and count up. Sort the rows by "
            "the drive's electrode, and then by the pair's"
        )


def _label_lines(lines: np.ndarray, way: Lines) -> tuple[int, int]:
    """How many may be labels at the start and at the end. A lost frame, all zero or NaN, is none."""
    ends = [lines[:_MOST_LABELS], lines[::-1][:_MOST_LABELS]]
    # The line that varies most is taken for a frame. Some patterns and instruments make its values much alike.
    unnumbered = [line for line in lines[: 2 * _MOST_LABELS] if not _is_numbering(line)]
    frame = max(unnumbered, key=lambda line: np.nan_to_num(_spread(line)), default=lines[0])

    def is_label(line: np.ndarray) -> bool:
        if way == "rows":
            return _direction(line) != 0
        return _is_numbering(line) or _is_steady(line, frame)

    leading, trailing = (_leading([is_label(line) for line in end]) for end in ends)
    if len(lines) > _MOST_LABELS and leading == _MOST_LABELS:  # Readings can be small whole numbers.
        return _USUAL_LABELS, 0
    if not trailing and _ends_in_total(lines):
        trailing = 1
    return leading, trailing


def _label_places(places: np.ndarray) -> int:
    """How many of the first `places` (width, n) count the lines, or time them."""

    def is_label(column: np.ndarray) -> bool:
        values = _known(column)
        return bool(values.size) and (_is_numbering(values) or (len(values) < 3 and _is_whole(values)))

    count = _leading([is_label(column) for column in places[: _MOST_LABELS + 1]])
    # Readings can be whole numbers, or rise from frame to frame.
    return _USUAL_LABELS if count > _MOST_LABELS else count


def _leading(flags: list[bool]) -> int:
    """How many are true before the first that is not."""
    return [*flags, False].index(False)


def _known(line: np.ndarray) -> np.ndarray:
    """Its first real values. Complex numbers are no labels, so a line of them has none."""
    values = line[:_SAMPLED][np.isfinite(line[:_SAMPLED])]
    return np.empty(0) if values.imag.any() else values.real.astype(float)


def _is_whole(values: np.ndarray) -> bool:
    return bool((values == values.round()).all())


def _direction(line: np.ndarray) -> int:
    """1 if it only rises, −1 if it counts down by ones, else 0. A long line may begin with a heading."""
    values = _known(line)
    steps = np.diff(values[2:] if len(values) > ELECTRODE_COUNTS[0] else values)
    if len(steps) > 1 and (steps >= 0).all() and steps.any():
        return 1
    return -1 if len(steps) > 1 and (steps == -1).all() else 0


def _is_clock(line: np.ndarray) -> bool:
    """Whether it rises in equal steps from 0, or by ones, as no voltage does."""
    values = _known(line)
    steps = np.diff(values)
    if len(steps) < 2 or not steps[0] > 0 or not np.allclose(steps, steps[0], atol=0):
        return False
    return bool(values[0] == 0 or (values[0] == steps[0] == 1))


def _is_numbering(line: np.ndarray) -> bool:
    """Whether it holds a count, a time, or the numbers of electrodes."""
    return _direction(line) != 0 or _is_electrodes(_known(line))


def _is_electrodes(values: np.ndarray) -> bool:
    return bool(
        values.any() and _is_whole(values) and 0 <= values.min() <= values.max() <= ELECTRODE_COUNTS[-1]
    )


def _is_steady(line: np.ndarray, frame: np.ndarray) -> bool:
    """Whether it varies far less than the frame does, and not in step with it."""
    spread = _spread(line)
    if not spread < np.minimum(_STEADY, _STEADY_SHARE * _spread(frame)):
        return False
    both = np.abs([line[:_SAMPLED], frame[:_SAMPLED]])
    return spread < _CONSTANT or abs(np.corrcoef(both[:, np.isfinite(both).all(axis=0)])[0, 1]) < _UNRELATED


def _spread(line: np.ndarray) -> float:
    """The range of its middle four fifths over its median, which is small for a current or a phase. Else NaN."""
    values = _known(line)
    if len(values) < SMALLEST_FRAME or not np.median(values):
        return np.nan
    for half_turn in (np.pi, 180):  # A phase jumps by this where the voltage changes its sign.
        is_angle = 0.8 < np.ptp(values) / half_turn < 2.1
        if is_angle and np.abs(np.exp(2j * np.pi * values / half_turn).mean()) > 0.97:
            return 0.0
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
    return float((high - low) / abs(middle))


def _ends_in_total(lines: np.ndarray) -> bool:
    """Whether the last line is the sum of those before it, labels apart."""
    sample = lines[:, :SMALLEST_FRAME].astype(complex)
    for first in range(min(3, len(lines) - 2)):
        terms = sample[first:-1]
        with np.errstate(all="ignore"):
            is_sum = np.abs(np.nansum(terms, axis=0) / sample[-1] - 1) < 1e-3
        # One frame and some lost ones add up to the next frame of a quiet tank.
        if is_sum.mean() > 0.75 and ((np.abs(terms) > 0).mean(axis=1) > 0.5).sum() > 1:
            return True
    return False
