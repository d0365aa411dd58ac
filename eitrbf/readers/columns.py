"""Small tables whose columns are known by their headings."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from eitrbf.errors import InputError
from eitrbf.readers.cells import parse_cell
from eitrbf.readers.containers import sheet_rows
from eitrbf.readers.limits import check_size
from eitrbf.readers.text import COMMENT, DELIMITERS, check_decimal_marks, open_text, split

_MOST_BYTES = 20 * 2**20
_MOST_TITLES = 100  # Lines above the header.
_LARGEST = 1e100
_UNIT = re.compile(r"(?:\s*[(\[]|[\s_/]+(?:in\s)?)([µμmcdk]?m|in|inch|px|deg|°)(?:rees)?[)\]]?$")
Rows = dict[int, list[str]]  # The cells of each line that has any, by its number.


def read_columns(
    path: Path, spellings: Mapping[str, Sequence[str]], needed: int
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The columns by name, and the line number of each row.

    `spellings` has the headings of each name, in lower case. The first `needed` names must be there. A table with no
    header has its columns in that order. Titles, empty rows and further columns are passed over.
    """
    names = list(spellings)
    places, body = _table(_readings(path), spellings, needed)
    check_decimal_marks([text for cells in body.values() for text in cells if _is_number(text)])
    numbered = [line for line, cells in body.items() if any(map(_is_number, cells))]
    if not numbered:
        raise InputError("it has no rows of numbers")
    # Less a row of units above, and any footer.
    body = {line: cells for line, cells in body.items() if numbered[0] <= line <= numbered[-1]}
    filled = {
        name: place
        for name, place in places.items()
        if name in names[:needed] or any(_cell(cells, place) != "" for cells in body.values())
    }
    columns = {name: [_number(body, line, place, name) for line in body] for name, place in filled.items()}
    return {name: np.array(values) for name, values in columns.items()}, np.array(list(body))


def read_rows(path: Path, names: Collection[str]) -> dict[int, dict[str, str]]:
    """By line number, each row's text under each of the `names`. The header must have them all, in any case."""
    for rows, line, cells in _possible_headers(_readings(path)):
        headings = [cell.lower().lstrip("#") for cell in cells]
        if all(headings.count(name) == 1 for name in names):
            return {
                number: {name: _cell(row, headings.index(name)) for name in names}
                for number, row in _under_header(rows, line).items()
            }
    raise InputError(f"it needs a header that names each of these columns once: {','.join(names)}")


def _readings(path: Path) -> list[Rows]:
    """One for each delimiter. In a line such as 160,0 only the header tells a delimiter from a decimal mark."""
    check_size(path.stat().st_size, _MOST_BYTES, "bytes", "Check that it is the right file")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return [_filled(sheet_rows(path, None, "a file of its own"))]
    with open_text(path) as file:
        text = file.read()
    if "\0" in text:
        raise InputError("it is not text. Save it as CSV or XLSX, with that ending")
    lines = [_unmarked(line) for line in text.split("\n")]
    return [_filled(split(line, mark) for line in lines) for mark in DELIMITERS if mark in text] or [{}]


def _unmarked(line: str) -> str:
    """A comment may be the header, so its cells are kept, with the mark joined to the first."""
    comment = COMMENT.match(line)
    return f"#{line[comment.end() :].lstrip()}" if comment else line


def _filled(rows: Iterable[Sequence[object]]) -> Rows:
    filled = {}
    for line, row in enumerate(rows, 1):
        cells = ["" if value is None else str(value).strip() for value in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            filled[line] = cells
    return filled


def _table(
    readings: list[Rows], spellings: Mapping[str, Sequence[str]], needed: int
) -> tuple[dict[str, int], Rows]:
    """The place of each column that is there, and the rows under the header."""
    names = list(spellings)
    for rows, line, cells in _possible_headers(readings):
        places = _headed(cells, spellings, line)
        if all(name in places for name in names[:needed]):
            return places, _under_header(rows, line)
    for rows in readings:
        numbers = (
            line for line, cells in rows.items() if len(cells) >= needed and all(map(_is_number, cells))
        )
        first = next(numbers, 0)
        width = len(rows.get(first, []))
        # Under other headings, the columns may be in any order.
        is_headed = any(len(cells) == width for line, cells in rows.items() if line < first)
        if first and width <= len(names) and not is_headed:
            return dict(zip(names, range(width), strict=False)), _body(rows, first, width)
    raise InputError(
        f"it needs a header that names the columns {', '.join(names[:needed])}, and numbers under it"
    )


def _possible_headers(readings: list[Rows]) -> Iterator[tuple[Rows, int, list[str]]]:
    """Each reading with the number and the cells of each of its first lines."""
    for rows in readings:
        for line, cells in islice(rows.items(), _MOST_TITLES):
            yield rows, line, cells


def _under_header(rows: Rows, header_line: int) -> Rows:
    """Without any repeats of the header."""
    header = rows[header_line]
    others = {line: cells for line, cells in rows.items() if cells != header}
    return _body(others, header_line + 1, len(header))


def _headed(cells: list[str], spellings: Mapping[str, Sequence[str]], line: int) -> dict[str, int]:
    places: dict[str, int] = {}
    units: set[str] = set()
    for place, cell in enumerate(cells):
        text = cell.lower().lstrip("#")
        for name, known in spellings.items():
            if _UNIT.sub("", text) in known:
                if name in places:
                    raise InputError(f"line {line} has two columns for {name}")
                places[name] = place
                units.update(_UNIT.findall(text))
    if units & {"deg", "°"}:
        raise InputError(f"line {line} has a column in degrees. Give lengths, all in one unit")
    if len(units) > 1:
        raise InputError(f"its columns are in {' and '.join(sorted(units))}. Give all lengths in one unit")
    return places


def _body(rows: Rows, first: int, width: int) -> Rows:
    body = {line: cells for line, cells in rows.items() if line >= first and not COMMENT.match(cells[0])}
    for line, cells in body.items():
        if any(map(_is_number, cells[width:])):
            raise InputError(
                f"line {line} has more cells than the header or first row. Is a comma the decimal mark?"
            )
    return body


def _is_number(text: str) -> bool:
    return isinstance(parse_cell(text), float)


def _cell(cells: list[str], place: int) -> str:
    return cells[place] if place < len(cells) else ""


def _number(body: Rows, line: int, place: int, name: str) -> float:
    text = _cell(body[line], place)
    number = parse_cell(text)
    if not isinstance(number, float) or not abs(number) < _LARGEST:
        raise InputError(f"line {line} has {text[:40]!r} for {name}, where a number is needed")
    return number
