"""Checks settings against their schema and says, in one message, what is wrong."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, fields
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from eitrbf.errors import InputError

Positive = Annotated[float, Field(ge=1e-6, le=1e6, strict=True)]
Count = Annotated[int, Field(ge=1, le=10**9, strict=True)]


class Strict(BaseModel):
    """Settings that refuse unknown names, NaN and later changes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


def validated[Schema: BaseModel](schema: type[Schema], values: Mapping[str, Any], prefix: str = "") -> Schema:
    """`prefix` goes before each name in a message, as in "data."."""
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in values.items()}
    try:
        return schema.model_validate(plain)
    except ValidationError as error:
        # A field that takes several types fails once for each.
        reasons: dict[str, list[str]] = {}
        for problem in error.errors():
            name = str(problem["loc"][0]) if problem["loc"] else ""
            reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
            if problem["type"] == "extra_forbidden":
                reason = f"is not a setting. {suggestion(name, schema.model_fields)}"
            subject = f"{prefix}{name}: " if name else ""
            if name in plain:
                subject = f"{prefix}{name}={plain[name]!r} "
            reasons.setdefault(subject, []).append(reason)
        lines = [subject + ", or ".join(dict.fromkeys(found)) for subject, found in reasons.items()]
        raise InputError("; ".join(lines)) from None


def checked_fields(kind: Any, values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The values for a dataclass, checked against the types of its fields and with its defaults filled in."""
    types: Any = {
        each.name: (each.type, ... if each.default is MISSING else each.default) for each in fields(kind)
    }
    return dict(validated(create_model(kind.__name__, __base__=Strict, **types), values, prefix))


def suggestion(word: str, known: Iterable[str]) -> str:
    names = sorted(known)
    close = difflib.get_close_matches(word.lower(), names, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(names)}."
