"""Tables that fit one column of a journal and need no package. Users' text stays text."""

import re
import textwrap
import unicodedata
from dataclasses import dataclass
from itertools import zip_longest

from eitrbf.report.table import Cell, Table

# Widths are in em of \footnotesize. A column of LaTeX's own two-column article has 27, and one of IEEE's 29.
_COLUMN = 26.5
_GAP = 0.6  # The least between two columns of a table.
_WIDEST_GAP = 1.4
_INDENT = 0.5  # Of the further lines of a name.
_WIDEST_TEXT = 10.0  # Longer names wrap.
_BOLD = 1.15  # Times wider.
_LINES_PER_FLOAT = 44
_MOST_WAITING_FLOATS = 8  # LaTeX can hold only so many back.

_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "²": r"$^2$",
    "×": r"$\times$",
    "−": "$-$",
    "†": r"$^\dagger$",
    "–": r"\textendash{}",
    '"': r"{\ttfamily\char34}",
    "`": "{}`",
    "’": "'",
    "ß": r"\ss{}",
}
_GREEK = "alpha beta gamma delta epsilon theta lambda mu pi rho sigma tau phi omega"
_ESCAPES |= {letter: f"$\\{name}$" for letter, name in zip("αβγδεθλμπρστφω", _GREEK.split(), strict=True)}
_ACCENTS = {
    "\u0300": "`",
    "\u0301": "'",
    "\u0302": "^",
    "\u0303": "~",
    "\u0308": '"',
    "\u030a": "r",
    "\u030c": "v",
    "\u0327": "c",
}


@dataclass(frozen=True)
class _Column:
    align: str
    width: float
    cells: list[list[str]]  # The lines of each, in LaTeX. The heading comes first.


def tex(text: str) -> str:
    def escaped(character: str) -> str:
        parts = unicodedata.normalize("NFD", character)
        base = parts[0]
        mark = parts[1:]
        if character in _ESCAPES or " " <= character <= "~":
            return _ESCAPES.get(character, character)
        if base.isascii() and base.isalpha() and mark in _ACCENTS:
            return f"\\{_ACCENTS[mark]}{{{base}}}"
        return f"(U+{ord(character):04X})"  # pdfLaTeX would stop at it.

    plain = " ".join(unicodedata.normalize("NFC", text).split())
    return re.sub("-(?=-)", "-{}", "".join(map(escaped, plain)))  # Two would join into a dash.


def prose(text: str) -> str:
    """As `tex`, with powers of ten in mathematics, and places to break a long setting or path."""
    escaped = re.sub(r"(?<=[,/])(?=[a-zA-Z])", r"\\allowbreak{}", tex(text))
    return re.sub(
        r"\bp (=|\\textless\{\}) ([\d.]+)(?:e-0*(\d+))?",
        lambda found: f"$p {'=' if found[1] == '=' else '<'} {_power(found[2], found[3])}$",
        escaped,
    )


def _power(mantissa: str, exponent: str | None) -> str:
    if exponent is None:
        return mantissa
    return f"10^{{-{exponent}}}" if mantissa == "1" else f"{mantissa} \\times 10^{{-{exponent}}}"


def latex(table: Table) -> str:
    """Columns that do not fit go to a further block below, and blocks that do not fit to a further float."""
    columns = [_column(name, cells) for name, *cells in zip(table.header, *table.rows, strict=True)]
    leading = columns[: table.naming_columns]
    floats: list[list[list[str]]] = [[]]
    for group in _side_by_side(columns[len(leading) :], _COLUMN - sum(each.width for each in leading)):
        for block in _blocks([*leading, *group]):
            if floats[-1] and sum(map(len, floats[-1])) + len(block) > _LINES_PER_FLOAT:
                floats.append([])
            floats[-1].append(block)
    texts = []
    for number, blocks in enumerate(floats):
        caption = rf"\caption{{{prose(table.title)}.}}\label{{tab:{table.name}}}"
        if number:
            caption = rf"{{\centering Table~\ref{{tab:{table.name}}}, continued.\par}}"
        parts = [
            r"\begin{table}[htbp]",
            caption + r"\smallskip",
            r"\centering\footnotesize\renewcommand{\arraystretch}{1.1}",
            *("\n".join(block) + r"\par\smallskip" for block in blocks),
        ]
        if number == len(floats) - 1:
            parts.append(rf"\raggedright {prose(' '.join(table.legend))}\par")
        texts.append("\n".join([*parts, r"\end{table}", ""]))
    return ("\\clearpage\n" if len(texts) > _MOST_WAITING_FLOATS else "").join(texts)


def _width(text: str) -> float:
    """A little more than Computer Modern takes, which is wider than Times."""
    width = 0.0
    for character in text:
        if character in " .,:;'[]ijlft":
            width += 0.33
        elif character in "mwMW%&@#":
            width += 0.95
        elif character.isupper() or character in "=+<>±×−":
            width += 0.78
        elif character.isascii() or character in _ESCAPES:
            width += 0.52
        else:
            width += 5.0 if tex(character).startswith("(U+") else 0.6
    return width


def _wrapped(text: str, width: float, *, whole_words: bool = False) -> list[str]:
    """The fewest lines of at most that width, if the words allow it."""
    lines = [text]
    for characters in range(min(len(text), int(4 * width)), 0, -1):
        lines = textwrap.wrap(text, characters, break_long_words=not whole_words)
        if max(map(_width, lines), default=0) <= width:
            break
    return lines or [""]


def _column(heading: Cell, cells: list[Cell]) -> _Column:
    """A figure's ± and interval go on lines of their own, which keeps it narrow."""
    widths = [0.0]
    body = []
    for cell in cells:
        if isinstance(cell, str):
            lines = _wrapped(cell, _WIDEST_TEXT)
            body.append([tex(lines[0]), *(rf"\hspace{{{_INDENT}em}}{tex(line)}" for line in lines[1:])])
            widths += [_INDENT + _width(line) for line in lines[1:]]
        else:
            lines = list(filter(None, [cell.deviation, cell.interval]))
            value = cell.value.replace("-", "−", 1) if cell.value.startswith("-") else cell.value
            first = rf"\textbf{{{tex(value)}}}" if cell.is_best else tex(value)
            mark = rf"\rlap{{{tex(cell.mark)}}}" if cell.mark else ""
            body.append([first + mark, *map(tex, lines)])
            widths.append(_width(value) * (_BOLD if cell.is_best else 1))
        widths += map(_width, lines)
    parts = _wrapped(str(heading), max(widths), whole_words=True)
    head = [line for part in parts for line in _wrapped(part, _WIDEST_TEXT)]
    is_text = all(isinstance(cell, str) for cell in cells)
    width = max([*widths, *map(_width, head)]) + _GAP
    return _Column("l" if is_text else "r", width, [list(map(tex, head)), *body])


def _side_by_side(columns: list[_Column], room: float) -> list[list[_Column]]:
    """As few groups as fit in the room, and those about equally wide."""

    def filled(width: float) -> list[list[_Column]]:
        groups: list[list[_Column]] = [[]]
        for column in columns:
            if groups[-1] and sum(each.width for each in groups[-1]) + column.width > width:
                groups.append([])
            groups[-1].append(column)
        return groups

    groups = filled(room)
    for width in range(int(room), 0, -1):
        narrower = filled(width)
        if len(narrower) == len(groups):
            groups = narrower
    return groups


def _blocks(columns: list[_Column]) -> list[list[str]]:
    """The lines of each tabular, of which a long table needs several."""
    head, *rows = (
        [" & ".join(f"{{{part}}}" for part in line) + r" \\" for line in zip_longest(*cells, fillvalue="")]
        for cells in zip(*(column.cells for column in columns), strict=True)
    )
    bodies: list[list[str]] = [[]]
    for lines in rows:
        if bodies[-1] and len(head) + len(bodies[-1]) + len(lines) > _LINES_PER_FLOAT:
            bodies.append([])
        bodies[-1] += lines
    spare = max(0, _COLUMN - sum(column.width for column in columns))
    gap = min(_GAP + spare / len(columns), _WIDEST_GAP)
    start = rf"\setlength{{\tabcolsep}}{{{gap / 2:.2f}em}}"
    start += rf"\begin{{tabular}}{{{''.join(column.align for column in columns)}}}\hline"
    return [[start, *head[:-1], head[-1] + r" \hline", *body, r"\hline\end{tabular}"] for body in bodies]
