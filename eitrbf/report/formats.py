"""Tables as plain text, Markdown, LaTeX and CSV. In each, users' text stays text."""

import csv
import io
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

from eitrbf.report.table import Cell, Figure, Table

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "²": r"$^2$",
    "λ": r"$\lambda$",
    "×": r"$\times$",
    "ß": r"\ss{}",
}
_LATEX_ACCENTS = {
    "\u0300": "`",
    "\u0301": "'",
    "\u0302": "^",
    "\u0303": "~",
    "\u0308": '"',
    "\u030a": "r",
    "\u030c": "v",
    "\u0327": "c",
}
_LINES_PER_PAGE = 42


def _lines(table: Table, *, stack_spreads: bool = False) -> list[list[str]]:
    """The rows as text. Intervals, and ± if asked, go on lines of their own, which keeps a table narrow."""

    def parts(cell: Cell) -> list[str]:
        if isinstance(cell, str):
            return [cell, "", ""]
        mean, _, spread = cell.text.partition(" ") if stack_spreads else (cell.text, "", "")
        return [mean, spread, cell.interval]

    return [list(line) for row in table.rows for line in zip(*map(parts, row), strict=True) if any(line)]


def plain_text(table: Table) -> str:
    lines = [table.header, *_lines(table)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    body = ["  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]) for line in lines]
    return "\n".join([table.title, "", *body, "", *table.notes])


def markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_|<>\[\]&$~!#])", r"\\\1", " ".join(text.split()))

    def text(cell: Cell) -> str:
        return escaped(cell) if isinstance(cell, str) else f"{cell.text} {cell.interval}".strip()

    lines = [
        list(map(escaped, table.header)),
        ["---"] * len(table.header),
        *(list(map(text, row)) for row in table.rows),
    ]
    body = [f"| {' | '.join(line)} |" for line in lines]
    return "\n".join([f"**{escaped(table.title)}**", "", *body, "", *map(escaped, table.notes), ""])


def latex(table: Table) -> str:
    """Table environments that need no package. A long table is cut into pages."""
    lines = _lines(table, stack_spreads=len(table.header) > 4)
    pages = []
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    size = r"\small" if sum(widths) < 68 else r"\scriptsize" if sum(widths) < 90 else r"\tiny"
    header = [_stacked(name, max(width, 8)) for name, width in zip(table.header, widths, strict=True)]
    for start in range(0, len(lines), _LINES_PER_PAGE):
        rows = [[f"{{{_tex(text)}}}" for text in line] for line in lines[start : start + _LINES_PER_PAGE]]
        caption = _tex(" ".join([f"{table.title}.", *table.notes]))
        label = rf"\label{{tab:{table.name}}}" if start == 0 else ""
        parts = [
            r"\begin{table}[htbp]",
            rf"\caption{{{caption}}}{label}\smallskip",
            rf"\centering{size}\setlength{{\tabcolsep}}{{3pt}}\renewcommand{{\arraystretch}}{{1.15}}",
            rf"\makebox[\linewidth]{{\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
            r"\hline",
            " & ".join(header) + r" \\ \hline",
            *(" & ".join(row) + r" \\" for row in rows),
            r"\hline",
            r"\end{tabular}}",
            r"\end{table}",
        ]
        pages.append("\n".join(parts))
    return "\n\\clearpage\n".join(pages) + "\n"


def _stacked(text: str, width: int) -> str:
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    return r"\shortstack[r]{\strut " + r"\\".join(f"{{{_tex(line)}}}" for line in lines) + "}"


def _tex(text: str) -> str:
    def escaped(character: str) -> str:
        parts = unicodedata.normalize("NFD", character)
        base = parts[0]
        mark = parts[1:]
        if character in _LATEX or " " <= character <= "~":
            return _LATEX.get(character, character)
        if base.isascii() and base.isalpha() and mark in _LATEX_ACCENTS:
            return f"\\{_LATEX_ACCENTS[mark]}{{{base}}}"
        return f"(U+{ord(character):04X})"  # pdfLaTeX would stop at it.

    return "".join(map(escaped, " ".join(unicodedata.normalize("NFC", text).split())))


def table_csv(table: Table) -> str:
    """Numbers stay numbers: each ± and each end of an interval has a column of its own."""
    columns: list[list[object]] = []
    for name, *cells in zip(table.header, *table.rows, strict=True):
        figures = [cell if isinstance(cell, Figure) else None for cell in cells]
        columns.append([name, *(cell.estimate.mean if isinstance(cell, Figure) else cell for cell in cells)])
        if any(figure and figure.spread is not None for figure in figures):
            columns.append([f"{name} std", *(figure and figure.spread for figure in figures)])
        if any(figure and figure.interval for figure in figures):
            for end in ("low", "high"):
                ends = (
                    getattr(figure.estimate, end) if figure and figure.interval else None
                    for figure in figures
                )
                columns.append([f"{name} 95% {end}", *ends])
    return csv_text(zip(*columns, strict=True))


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    file = io.StringIO()
    csv.writer(file).writerows([inert(value) for value in row] for row in rows)
    return file.getvalue()


def inert(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    return (
        f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
    )
