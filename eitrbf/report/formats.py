"""Tables as plain text, Markdown and CSV. In each, users' text stays text."""

import csv
import io
import re
import textwrap
from collections.abc import Iterable, Sequence

from eitrbf.report.table import Cell, Figure, Table

TERMINAL_WIDTH = 110


def plain_text(table: Table) -> str:
    """Without the marks and the intervals, so that it fits a terminal."""
    lines = [
        table.header,
        *([cell if isinstance(cell, str) else cell.text for cell in row] for row in table.rows),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    body = [
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:], strict=True)])
        for line in lines
    ]
    return "\n".join(
        [table.title, "", *body, "", textwrap.fill(" ".join(table.notes), TERMINAL_WIDTH)]
    ).strip()


def markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_|<>\[\]&$~!#])", r"\\\1", " ".join(text.split()))

    def text(cell: Cell) -> str:
        if isinstance(cell, str):
            return escaped(cell)
        value = f"**{cell.value}**" if cell.is_best else cell.value
        return " ".join(filter(None, [value + cell.mark, cell.deviation, cell.interval]))

    lines = [
        list(map(escaped, table.header)),
        ["---"] * len(table.header),
        *(list(map(text, row)) for row in table.rows),
    ]
    body = [f"| {' | '.join(line)} |" for line in lines]
    return "\n".join([f"**{escaped(table.title)}**", "", *body, "", *map(escaped, table.legend), ""])


def table_csv(table: Table) -> str:
    """Numbers stay numbers: each ±, each end of an interval and each p has a column of its own."""
    columns: list[list[object]] = []
    for name, *cells in zip(table.header, *table.rows, strict=True):
        columns.append([name, *(cell.estimate.mean if isinstance(cell, Figure) else cell for cell in cells)])
        parts = [_further_numbers(cell) for cell in cells]
        for ending in ("std", "95% low", "95% high", "p"):
            if any(ending in each for each in parts):
                columns.append([f"{name} {ending}", *(each.get(ending) for each in parts)])
    return csv_text(zip(*columns, strict=True))


def _further_numbers(cell: Cell) -> dict[str, float]:
    if isinstance(cell, str):
        return {}
    numbers = {}
    if cell.spread is not None:
        numbers["std"] = cell.spread
    if cell.interval:
        numbers |= {"95% low": cell.estimate.low, "95% high": cell.estimate.high}
    if cell.difference:
        numbers["p"] = cell.difference.p
    return numbers


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    file = io.StringIO()
    csv.writer(file).writerows([inert(value) for value in row] for row in rows)
    return file.getvalue()


def inert(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value
