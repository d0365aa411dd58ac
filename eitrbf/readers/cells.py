"""The cells of a text file or a spreadsheet, held in little more memory than their numbers take."""

import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from eitrbf.readers.limits import MOST_VALUES, MOST_WORDS, check_size

SHEET_ERRORS = r"#N/A|#DIV/0!|#VALUE!|#NUM!|#REF!"
_MISSING = re.compile(rf"n/?a|null|none|{SHEET_ERRORS}", re.IGNORECASE)


def parse_cell(value: object) -> float | complex | str:
    """A number where the cell holds one, with either decimal mark, or as 1+2i. Otherwise its text."""
    text = "" if value is None else str(value).strip()
    if not text or text.endswith(","):
        return text
    number = text.lstrip("'").replace(",", ".").replace("−", "-")
    try:
        return float(number)
    except ValueError:
        pass
    if number.rstrip(")").endswith(("i", "j")) and any(map(str.isdigit, number)):
        try:
            return complex(number.replace("i", "j").replace(" ", "").replace("+-", "-"))
        except ValueError:
            pass
    return np.nan if _MISSING.fullmatch(text) else text


@dataclass(frozen=True, eq=False)
class Cells:
    """All rows laid end to end. A *place* counts along them."""

    numbers: np.ndarray  # (places,), NaN for a blank or a word
    starts: np.ndarray  # (rows + 1,): the place at which each row starts
    blanks: np.ndarray  # Their places.
    words: dict[int, dict[int, str]]  # By row, then by column.

    @classmethod
    def of(cls, rows: Iterable[Sequence[Any]]) -> Self:
        real = array("d")
        imaginary = array("d")
        starts = array("i", [0])
        blanks = array("i")
        complex_places = array("i")
        words: dict[int, dict[int, str]] = {}
        word_count = 0
        for row in rows:
            for value in row:
                try:
                    real.append(float(value))
                    continue
                except ValueError, TypeError:
                    cell = parse_cell(value)
                if cell == "":
                    blanks.append(len(real))
                elif isinstance(cell, str):
                    words.setdefault(len(starts) - 1, {})[len(real) - starts[-1]] = cell
                    word_count += 1
                    check_size(word_count, MOST_WORDS, "cells of text or more")
                elif cell.imag:
                    complex_places.append(len(real))
                    imaginary.append(cell.imag)
                real.append(np.nan if isinstance(cell, str) else cell.real)
            starts.append(len(real))
            if len(real) + len(starts) > MOST_VALUES:  # Spares a call for each of millions of rows.
                check_size(max(len(real), len(starts)), MOST_VALUES, "cells or more")
        numbers: np.ndarray = np.asarray(real)
        if imaginary:
            numbers = numbers.astype(complex)
            numbers.imag[np.asarray(complex_places)] = imaginary
        return cls(numbers, np.asarray(starts), np.asarray(blanks), words)

    @cached_property
    def lengths(self) -> np.ndarray:
        """(rows,): the cells in each."""
        return np.diff(self.starts)

    @cached_property
    def blank_cells(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and the column of each blank."""
        rows = np.searchsorted(self.starts, self.blanks, side="right") - 1
        return rows, self.blanks - self.starts[rows]

    @cached_property
    def word_cells(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and the column of each word."""
        pairs = [(row, column) for row, texts in self.words.items() for column in texts]
        rows, columns = np.array(pairs, int).reshape(-1, 2).T
        return rows, columns

    @cached_property
    def counts(self) -> np.ndarray:
        """(rows,): the numbers in each."""
        counts = self.lengths.copy()
        np.subtract.at(counts, self.blank_cells[0], 1)
        np.subtract.at(counts, self.word_cells[0], 1)
        return counts

    def row(self, index: int) -> np.ndarray:
        return self.numbers[self.starts[index] : self.starts[index + 1]]
