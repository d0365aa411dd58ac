"""The table of the objects that stood in a real tank."""

from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field

from eitrbf.errors import InputError
from eitrbf.readers.cells import parse_cell
from eitrbf.readers.limits import check_size
from eitrbf.readers.text import DELIMITERS, open_text, split
from eitrbf.validation import Strict, suggestion, validated

_MOST_BYTES = 2**20
_ROUND = ("circle", "circular", "disc", "disk", "round")  # Only a circle is scored by Dice.


class Target(Strict):
    """One object. Lengths are in tank radii, and `size` is a circle's radius or a polygon's side."""

    model_config = ConfigDict(extra="ignore", str_strip_whitespace=True)

    case: str
    kind: Literal["conductive", "resistive"]
    shape: str = Field(pattern="^[a-z][a-z _-]*$")
    x: float = Field(ge=-1, le=1)
    y: float = Field(ge=-1, le=1)
    size: float = Field(gt=0, le=2)


def read_targets(path: Path, cases: Collection[str]) -> list[Target]:
    """Every row must name one of `cases`, which are in lower case."""
    try:
        check_size(path.stat().st_size, _MOST_BYTES, "bytes")
        with open_text(path) as file:
            lines = file.read().lower().split("\n")
        start, delimiter, header = _header(lines)
        targets = []
        for number, line in enumerate(lines[start:], start + 1):
            cells = [cell.strip() for cell in split(line, delimiter)]
            if not any(cells) or cells[0].startswith("#"):
                continue
            if any(cells[len(header) :]):
                raise InputError(
                    f"line {number} has more cells than the header. Is a comma the decimal mark?"
                )
            row: dict[str, object] = dict(zip(header, cells, strict=False))
            row |= {name: parse_cell(row[name]) for name in ("x", "y", "size") if name in row}
            target = validated(Target, row, f"line {number}: ")
            if target.shape != "circle" and get_close_matches(target.shape, _ROUND, cutoff=0.8):
                raise InputError(f"line {number} has the shape {target.shape!r}. Write circle, if it is one")
            if target in targets:
                raise InputError(f"line {number} repeats an object")
            if target.case not in cases:
                raise InputError(
                    f"line {number} names the case {target.case!r}, but there is no datamat_{target.case}.mat "
                    f"with objects beside it. {suggestion(target.case, cases)}"
                )
            targets.append(target)
        return targets
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from error


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    """Its line's number, the delimiter and the columns' names. Titles may stand above it."""
    for number, line in enumerate(lines, 1):
        for delimiter in DELIMITERS:
            names = [name.strip() for name in split(line, delimiter)]
            if all(names.count(field) == 1 for field in Target.model_fields):
                return number, delimiter, names
    raise InputError(
        f"it needs a header that names each of these columns once: {','.join(Target.model_fields)}"
    )
