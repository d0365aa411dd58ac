"""The table of the objects that stood in a real tank."""

from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Literal

from pydantic import Field

from eitrbf.errors import InputError
from eitrbf.readers.cells import parse_cell
from eitrbf.readers.columns import read_rows
from eitrbf.validation import Strict, suggestion, validated

_ROUND = ("circle", "circular", "disc", "disk", "round")  # Only a circle is scored by Dice.


class Target(Strict):
    """One object. Lengths are in tank radii, and `size` is a circle's radius or a polygon's side."""

    case: str
    kind: Literal["conductive", "resistive"]
    shape: str = Field(pattern="^[a-z][a-z _-]*$")
    x: float = Field(ge=-1, le=1)
    y: float = Field(ge=-1, le=1)
    size: float = Field(gt=0, le=2)


def read_targets(path: Path, cases: Collection[str]) -> list[Target]:
    """Every row must name one of `cases`, which are in lower case."""
    lines: dict[Target, int] = {}
    try:
        for line, texts in read_rows(path, list(Target.model_fields)).items():
            target = _target(texts, line, cases)
            if target in lines:
                raise InputError(f"line {line} repeats the object of line {lines[target]}")
            lines[target] = line
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from error
    return list(lines)


def _target(texts: dict[str, str], line: int, cases: Collection[str]) -> Target:
    row: dict[str, object] = {name: text.lower() for name, text in texts.items()}
    row |= {name: parse_cell(texts[name]) for name in ("x", "y", "size")}
    target = validated(Target, row, f"line {line}: ")
    if target.shape != "circle" and get_close_matches(target.shape, _ROUND, cutoff=0.8):
        raise InputError(f"line {line} has the shape {target.shape!r}. Write circle, if it is one")
    if target.case not in cases:
        raise InputError(
            f"line {line} names the case {target.case!r}, but there is no datamat_{target.case}.mat "
            f"with objects beside it. {suggestion(target.case, cases)}"
        )
    return target
