"""The numbers in a text file or a spreadsheet, without their titles, headers and text columns."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from eitrbf.errors import InputError
from eitrbf.readers.limits import MOST_VALUES, check_size

Cell = float | complex | str  # An empty string is an empty cell.
_DELIMITERS = ";\t, |"
_SHEET_ERRORS = r"#N/A|#DIV/0!|#VALUE!|#NUM!|#REF!"
_MISSING = re.compile(rf"n/?a|null|none|{_SHEET_ERRORS}", re.IGNORECASE)
_COMMENT = re.compile(rf"\s*(?!{_SHEET_ERRORS})[#%]")
# (0.5), 0.5- and 1,234.5 are no labels, so a column of them must not be passed over.
_FORMATTED = re.compile(r"\(\d+(\.\d+|,\d{3,})\)|[\d.,]+-|-?\d{1,3}([,.\s']\d{3})+[.,]\d+")


def decoded(data: bytes) -> str:
    # Numbers are ASCII, so letters of another code page can only spoil a header.
    return data.decode(json.detect_encoding(data), "replace")


def text_table(text: str) -> np.ndarray:
    if "\0" in text:
        raise InputError("it is not text. Save it as CSV, XLSX, MAT, NPY or NPZ, with that ending")
    lines = ["" if _COMMENT.match(line) else line for line in text.splitlines()]
    filled = [line[:4000] for line in lines if line.strip()]
    sample = filled[:: len(filled) // 20 + 1]

    def explained(delimiter: str) -> int:
        cells = [cell for line in sample for cell in _split(line, delimiter)]
        return sum(len("".join(cell.split())) for cell in cells if not isinstance(_cell(cell), str))

    # A comma or space may stand inside a number. A semicolon or tab between digits cannot.
    certain = [mark for mark in ";\t" if any(re.search(rf"\d{mark}-?\d", line) for line in sample[-2:])]
    delimiter = max(certain or _DELIMITERS, key=explained)
    numbers = [
        cell for line in sample for cell in _split(line, delimiter) if not isinstance(_cell(cell), str)
    ]
    marked = [next((cell.strip() for cell in numbers if mark in cell), None) for mark in ".,"]
    if all(marked):
        raise InputError(
            f"it mixes {marked[0]} and {marked[1]}. Save it with one decimal mark and no thousands separator"
        )
    return cell_table(_split(line, delimiter) for line in lines)


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = " ".join(line.split())
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"it is not a table of numbers ({error})") from error


def _cell(value: object) -> Cell:
    """A number where the cell holds one, with either decimal mark, or as 1+2i."""
    text = "" if value is None else str(value).strip()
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


def cell_table(lines: Iterable[Sequence[object]]) -> np.ndarray:
    """(rows, columns), with NaN for empty cells. Text among the numbers is an error."""
    rows: dict[int, list[Cell]] = {}
    total = 0
    for number, line in enumerate(lines, 1):
        total += len(line)
        check_size(total, MOST_VALUES, "cells or more")
        row = [_cell(value) for value in line]
        if any(cell != "" for cell in row):
            rows[number] = row
    check_size(len(rows) * max(map(len, rows.values()), default=0), MOST_VALUES, "cells")
    cells = np.full((len(rows), max(map(len, rows.values()), default=0)), "", object)
    for cell_row, row in zip(cells, rows.values(), strict=True):
        cell_row[: len(row)] = row
    numeric = np.array([not isinstance(cell, str) for cell in cells.flat], bool).reshape(cells.shape)
    if not numeric.any():
        example = f", but text such as {_quoted(cells[-1][cells[-1] != ''][0])}" if rows else ""
        raise InputError(f"it holds no numbers{example}")

    words = ~numeric & (cells != "")
    body, columns = _body(numeric, words)
    for index, (number, row) in list(enumerate(rows.items()))[body]:
        beside = (word for word in cells[index, words[index]] if _FORMATTED.fullmatch(word))
        if word := next(chain(cells[index, columns[words[index, columns]]], beside), None):
            raise InputError(
                f"line {number} has {_quoted(word)} among the numbers. Write plain numbers, or NaN"
            )
        if len(row) <= columns[-1]:
            raise InputError(f"line {number} has {len(row)} cells, and others have {columns[-1] + 1}")
    return np.array(np.where(numeric, cells, np.nan)[body, columns].tolist())


def _body(numeric: np.ndarray, words: np.ndarray) -> tuple[slice, np.ndarray]:
    """The rows between header and footer, and the columns that hold numbers there."""
    counts = numeric.sum(axis=1)
    full = 2 * counts > np.median(counts[counts > 0])
    has_numbers = numeric[full].sum(axis=0) > words[full].sum(axis=0)
    if not has_numbers.any():
        raise InputError("none of its columns holds mainly numbers")
    # An empty column between others is a dead channel.
    inside = np.maximum.accumulate(has_numbers) & np.maximum.accumulate(has_numbers[::-1])[::-1]
    columns = np.flatnonzero(has_numbers | (inside & ~words[full].any(axis=0)))
    numbers = numeric[:, columns].sum(axis=1)
    others = words[:, columns].sum(axis=1)
    is_data = full & (numbers > others)
    # A last line that was cut short is no footer.
    last = np.flatnonzero(is_data | ((numbers > 0) & ~words.any(axis=1)) | (np.arange(len(full)) == 0))[-1]
    return slice(is_data.argmax(), last + 1), columns


def _quoted(cell: object) -> str:
    return repr(str(cell)[:40])
