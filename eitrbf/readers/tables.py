"""The block of numbers among a table's titles, headers, labels, markers and footers."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from eitrbf.errors import InputError
from eitrbf.readers.cells import Cells
from eitrbf.readers.headings import by_headings, is_summary
from eitrbf.readers.limits import MOST_VALUES, check_size
from eitrbf.readers.listing import Listing
from eitrbf.readers.orders import SMALLEST_FRAME

# (0.5), 0.5- and 1,234.5 are no labels, so a column of them must not be passed over.
_FORMATTED = re.compile(r"\(\d+(\.\d+|,\d{3,})\)|[\d.,]+-|-?\d{1,3}([,.\s']\d{3})+[.,]\d+")
_MOST_IN_MARKER = 2  # Numbers in a line, such as a count and a time, that may head a block.


def table_listing(rows: Iterable[Sequence[object]], may_pair: bool = True) -> Listing:
    """The values (rows, columns), with NaN for empty cells. Text among the numbers is an error.

    may_pair: whether columns headed as the two parts of complex numbers are joined.
    """
    table = _Table(Cells.of(rows))
    kept, notes = table.body()
    values, by_column = by_headings(table.values(kept).T, table.header(), "column", may_pair)
    values, by_row = by_headings(values.T, table.labels(kept), "row", may_pair)
    return Listing(values, (*notes, *by_column, *by_row))


class _Table:
    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        if not cells.counts.any():
            if not cells.words:
                raise InputError("it holds no numbers")
            last_row = cells.words[max(cells.words)]
            raise InputError(f"it holds no numbers, but text such as {_first_word(last_row)}")
        # A row is full if it has over half as many numbers as the row of the typical number has.
        numbers_by_count = np.bincount(cells.counts) * np.arange(cells.counts.max() + 1)
        typical = np.searchsorted(numbers_by_count.cumsum(), numbers_by_count.sum() / 2)
        full = cells.counts > typical // 2
        self.summaries = [row for row, texts in cells.words.items() if full[row] and _is_summary(texts)]
        if len(self.summaries) == full.sum():
            self.summaries = []
        full[self.summaries] = False
        self.columns = self._number_columns(full)

        word_rows, word_columns = cells.word_cells
        self.words_among = np.zeros(len(full), np.int32)  # Of each row, in those columns.
        np.add.at(self.words_among, word_rows[np.isin(word_columns, self.columns)], 1)
        self.is_data = full & (cells.counts > self.words_among)
        self.first = int(self.is_data.argmax())

    def body(self) -> tuple[np.ndarray, list[str]]:
        """Which rows (rows,) are read, and notes on those that are not."""
        counts = self.cells.counts
        has_words = np.zeros(len(counts), bool)
        has_words[list(self.cells.words)] = True
        is_plain = (counts > 0) & ~has_words
        inside = np.zeros(len(counts), bool)
        inside[self._extent(is_plain)] = True
        inside[self.summaries] = False

        # A row that holds no more than its counter or its label keeps its place.
        is_lost = (self.words_among == 0) & ((counts > 0) | (has_words & has_words[self.first]))
        kept = inside & self.is_whole & (self.is_data | is_lost)
        self._check_words(kept)
        others = np.flatnonzero(inside & ~kept & (is_plain | has_words))
        if others.size and not self._are_markers(others, kept):
            if len(self.columns) < SMALLEST_FRAME:  # All later values would move to other channels.
                raise self._misfit_error(int(others[0]))
            is_broken_frame = is_plain[others] | (counts[others] > _MOST_IN_MARKER)
            kept[others[is_broken_frame]] = True
            others = others[~is_broken_frame]
        left_out = {
            "row(s) of totals or the like": len(self.summaries),
            "line(s) between the numbers": len(others),
        }
        return kept, [f"{count} {kind} left out" for kind, count in left_out.items() if count]

    def _extent(self, is_plain: np.ndarray) -> slice:
        """The rows between header and footer. A few bare numbers at either end are a frame that was cut short,
        but with no header above them they may be a title.
        """
        start = self.first
        while start and is_plain[start - 1]:
            start -= 1
        has_header = start and 2 * self.words_among[start - 1] > len(self.columns)
        stop = len(is_plain) - int((self.is_data | is_plain)[::-1].argmax())
        return slice(start if has_header else self.first, stop)

    @cached_property
    def is_whole(self) -> np.ndarray:
        """(rows,): those with a cell in each column of numbers, and no numbers beyond."""
        lengths = self.cells.lengths
        width = self.columns[-1] + 1
        return (lengths == width) | ((lengths > width) & (self.cells.counts <= len(self.columns)))

    def values(self, kept: np.ndarray) -> np.ndarray:
        """Of those rows. One that is too short or too long is all NaN."""
        starts = self.cells.starts[:-1][kept]
        check_size(len(starts) * len(self.columns), MOST_VALUES, "cells")
        if len(starts) * len(self.columns) == len(self.cells.numbers) and self.is_whole[kept].all():
            return self.cells.numbers.reshape(len(starts), -1)  # Spares a copy.
        values = np.empty((len(starts), len(self.columns)), self.cells.numbers.dtype)
        for index, column in enumerate(self.columns):
            values[:, index] = self.cells.numbers.take(starts + column, mode="clip")
        values[~self.is_whole[kept]] = np.nan
        return values

    def header(self) -> dict[int, str]:
        """The heading of each column of numbers, from all the rows above that name most of them."""
        names: dict[int, str] = {}
        last = self.columns[-1]
        if self.first in self.cells.words:
            last = max(last, self.cells.lengths[self.first] - 1)
        for row, texts in self.cells.words.items():
            if row >= self.first:
                break
            # Some programs write no heading above the labels.
            shift = 1 if self.cells.lengths[row] == last else 0
            named = {index: texts.get(column - shift) for index, column in enumerate(self.columns)}
            if max(texts) <= last and 2 * sum(map(bool, named.values())) > len(named):
                names |= {index: f"{names.get(index, '')} {text}" for index, text in named.items() if text}
        return names

    def labels(self, kept: np.ndarray) -> dict[int, str]:
        """The first word of each kept row that has one, by its place among them."""
        rows = [row for row in self.cells.words if kept[row] and not self.words_among[row]]
        if not rows:
            return {}
        places = np.searchsorted(np.flatnonzero(kept), rows)
        return {
            int(at): next(iter(self.cells.words[row].values())) for at, row in zip(places, rows, strict=True)
        }

    def _number_columns(self, full: np.ndarray) -> np.ndarray:
        """Those that hold mainly numbers in the `full` rows."""
        ending_at = np.bincount(self.cells.lengths[full])
        present = full.sum() - ending_at.cumsum()[:-1]
        words, blanks = (
            np.bincount(columns[full[rows]], minlength=len(present))
            for rows, columns in (self.cells.word_cells, self.cells.blank_cells)
        )
        numbers = present - words - blanks
        has_numbers = (numbers > words) & (2 * present >= full.sum())
        if not has_numbers.any():
            raise InputError("none of its columns holds mainly numbers")
        if full.sum() >= SMALLEST_FRAME > len(present):  # Here an empty column only sets frames apart.
            return np.flatnonzero(has_numbers)
        # An empty column between others is a dead channel.
        inside = np.maximum.accumulate(has_numbers) & np.maximum.accumulate(has_numbers[::-1])[::-1]
        return np.flatnonzero(has_numbers | (inside & (words == 0)))

    def _are_markers(self, others: np.ndarray, kept: np.ndarray) -> bool:
        """Whether those rows cut the kept ones into equal blocks, and hold no readings themselves."""
        has_readings = [row not in self.cells.words or bool(self.is_data[row]) for row in others]
        most = min(_MOST_IN_MARKER, len(self.columns) // 4)
        if (self.cells.counts[others[has_readings]] > most).any():
            return False
        rows = np.flatnonzero(kept)
        edges = np.searchsorted(rows, others)
        return edges[-1] < len(rows) and np.ptp(np.diff(np.unique([0, *edges, len(rows)]))) == 0

    def _check_words(self, kept: np.ndarray) -> None:
        columns = set(self.columns.tolist())
        for row, texts in self.cells.words.items():
            if not kept[row] or (row == self.first and self._counts_up_or_down(row)):
                continue
            for column, word in texts.items():
                if column in columns or _FORMATTED.fullmatch(word):
                    raise _word_error(row, {column: word})

    def _counts_up_or_down(self, row: int) -> bool:
        """As a header such as "time, 1, 2, 3" does."""
        numbers = self.cells.row(row)
        steps = np.diff(numbers[~np.isnan(numbers)])
        return len(steps) > 1 and set(steps.tolist()) in ({1}, {-1})

    def _misfit_error(self, row: int) -> InputError:
        if row in self.cells.words and (self.words_among[row] or not self.is_data[row]):
            return _word_error(row, self.cells.words[row])
        cells = self.cells.lengths[row]
        return InputError(f"line {row + 1} has {cells} cells, and others have {self.columns[-1] + 1}")


def _is_summary(texts: dict[int, str]) -> bool:
    return is_summary(next(iter(texts.values())))


def _word_error(row: int, texts: dict[int, str]) -> InputError:
    return InputError(
        f"line {row + 1} has {_first_word(texts)} among the numbers. Write plain numbers, or NaN"
    )


def _first_word(texts: dict[int, str]) -> str:
    return repr(next(iter(texts.values()))[:40])
