"""From the lines of a text file to rows of cells: the delimiter, comments, and the labels of a log."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TextIO

from eitrbf.errors import InputError
from eitrbf.readers.cells import SHEET_ERRORS, parse_cell

DELIMITERS = ";\t, |"
COMMENT = re.compile(rf"\s*(?!{SHEET_ERRORS})[#%]+")
# All before the numbers in "volts: 1, 2", "10:00:01 -> 1 2" or "v = [1, 2]".
_LABEL = re.compile(r"(?:(.{0,120}(?::\s|[^\W\d]:|[=>]|\]:?\s))\s*\[?|\[)(?=\s*(?:[-+.]*\d|(?i:nan)))")
_CLOSING_BRACKET = re.compile(r"\][;,]?\s*$")
# What a serial protocol puts round a line: "<1,2>", "1,2;" or "$EIT,1,2*5A".
_FRAMING = re.compile(r"^\s*<(?=.*>\s*$)|(?<=\d)(>|;|\*[0-9A-F]{2})\s*$")
_SAMPLED_BYTES = 2**20
_SAMPLED_LINES = 20
_SAMPLED_LENGTH = 4000


def open_text(path: Path) -> TextIO:
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    # Numbers are ASCII, so letters of another code page can only spoil a header.
    return path.open(encoding=encoding, errors="replace")


def text_rows(file: TextIO) -> Iterator[list[str]]:
    """A row for each line. The labels of a log become a first column."""
    head = file.readlines(_SAMPLED_BYTES)
    if any("\0" in line for line in head):
        raise InputError("it is not text. Save it as CSV, XLSX, MAT, NPY or NPZ, with that ending")
    filled = [line[:_SAMPLED_LENGTH].strip("\n") for line in head if line.strip() and not COMMENT.match(line)]
    endings = [_FRAMING.search(line[-20:]) and line.count(";") < 2 for line in head[-_SAMPLED_LINES:]]
    is_framed = 2 * sum(map(bool, endings)) > len(endings)
    if is_framed:
        filled = [_FRAMING.sub("", line) for line in filled]
    is_log = 2 * sum(len(line) for line in filled if _LABEL.match(line)) > sum(map(len, filled))
    sample = filled[:: len(filled) // _SAMPLED_LINES + 1]
    if is_log:
        sample = [_without_label(line)[1] for line in sample]
    delimiter = _delimiter(sample)
    check_decimal_marks(_numbers(sample, delimiter))

    lines: Iterable[str] = chain(head, file)
    if is_framed:
        lines = (_FRAMING.sub("", line) for line in lines)
    # A comment just above all else may be the header. Its cells stay words, whatever they hold.
    header = next((number for number, line in enumerate(head) if not COMMENT.match(line)), 0) - 1
    for number, line in enumerate(lines):
        if ("#" in line or "%" in line) and (comment := COMMENT.match(line)):
            yield [f"#{cell}" for cell in split(line[comment.end() :], delimiter)] if number == header else []
        elif is_log:
            label, rest = _without_label(line)
            yield [label, *split(rest, delimiter)]
        else:
            yield split(line, delimiter)


def split(line: str, delimiter: str) -> list[str]:
    if '"' not in line:
        return line.split(None if delimiter == " " else delimiter)
    if delimiter == " ":
        line = " ".join(line.split())
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"it is not a table of numbers ({error})") from error


def _without_label(line: str) -> tuple[str, str]:
    """The label, perhaps empty, and the rest."""
    match = _LABEL.match(line)
    if not match:
        return "", line
    rest = line[match.end() :]
    return match[1] or "", _CLOSING_BRACKET.sub("", rest) if match[0].endswith("[") else rest


def _delimiter(sample: list[str]) -> str:
    """The one that puts the most digits into numbers."""

    def digits(delimiter: str) -> int:
        return sum(map(str.isdigit, "".join(_numbers(sample, delimiter))))

    # A comma or space may stand inside a number. A semicolon or tab between digits cannot.
    certain = [mark for mark in ";\t" if any(re.search(rf"\d{mark}-?\d", line) for line in sample[-2:])]
    return max(certain or DELIMITERS, key=digits)


def _numbers(lines: Iterable[str], delimiter: str) -> list[str]:
    cells = (cell for line in lines for cell in split(line, delimiter))
    return [cell.strip() for cell in cells if not isinstance(parse_cell(cell), str)]


def check_decimal_marks(numbers: list[str]) -> None:
    with_point, with_comma = (next((cell for cell in numbers if mark in cell), None) for mark in ".,")
    if with_point and with_comma:
        raise InputError(
            f"it mixes {with_point} and {with_comma}. Save it with one decimal mark and no thousands separator"
        )
