"""The table of the objects that stood in a real tank."""

import csv
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field

from eitrbf.errors import InputError
from eitrbf.readers.limits import check_size
from eitrbf.readers.tables import decoded
from eitrbf.validation import Strict, suggestion, validated

_MOST_BYTES = 2**20


class Target(Strict):
    """One object. Lengths are in tank radii, and `size` is a circle's radius or a polygon's side."""

    model_config = ConfigDict(extra="ignore", str_strip_whitespace=True)

    case: str
    kind: Literal["conductive", "resistive"]
    shape: str
    x: float = Field(ge=-1, le=1)
    y: float = Field(ge=-1, le=1)
    size: float = Field(gt=0, le=2)


def read_targets(path: Path, cases: Collection[str]) -> list[Target]:
    """Every row must name one of `cases`, which are in lower case."""
    try:
        check_size(path.stat().st_size, _MOST_BYTES, "bytes")
        rows = list(csv.reader(decoded(path.read_bytes()).lower().splitlines(), skipinitialspace=True))
        filled = [(number, row) for number, row in enumerate(rows, 1) if "".join(row).strip()]
        header = [name.strip() for name in filled[0][1]] if filled else []
        if not set(header) >= set(Target.model_fields):
            raise InputError(f"its first line must be {','.join(Target.model_fields)}, with commas")
        targets = []
        for number, row in filled[1:]:
            target = validated(Target, dict(zip(header, row, strict=False)), f"line {number}: ")
            if target.case not in cases:
                raise InputError(
                    f"line {number} names the case {target.case!r}, but there is no datamat_{target.case}.mat "
                    f"with objects beside it. {suggestion(target.case, cases)}"
                )
            targets.append(target)
        return targets
    except (InputError, csv.Error) as error:
        raise InputError(f"cannot read {path}: {error}") from error
