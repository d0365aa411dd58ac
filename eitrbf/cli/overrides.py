"""Words on the command line -> the overrides of each job."""

import math
import re
from collections.abc import Iterable
from itertools import islice, product

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from eitrbf.errors import InputError

MOST_JOBS = 100_000
# Paths and labels are taken as typed, whatever characters they hold.
_TEXT_KEYS = re.compile(r"\+*(runs_dir|report|name|data\.path|tags\.[^=]+)")

Axes = dict[str, list[str]]  # The overrides that each key runs through.


def parse(word: str) -> Override:
    key, equals, value = word.partition("=")
    if equals and _TEXT_KEYS.fullmatch(key) and value != "null" and not value.startswith(("'", '"')):
        word = f"{key}={QuotedString(value, Quote.single).with_quotes()}"
    try:
        return OverridesParser.create().parse_overrides([word])[0]
    except HydraException as error:
        raise InputError(
            f"cannot read {word!r}: {str(error).splitlines()[0]}. Settings are written key=value or key=a,b with "
            """no spaces, and text with other characters goes in quotes, as in "key='text'\""""
        ) from error


def axes(words: Iterable[str]) -> Axes:
    found = {}
    for word in words:
        override = parse(word)
        key = override.get_key_element()
        if not override.is_sweep_override():
            found[key] = [override.input_line or word]
        elif override.is_discrete_sweep():
            found[key] = [
                f"{key}={value}" for value in islice(override.sweep_string_iterator(), MOST_JOBS + 1)
            ]
        else:
            raise InputError(f"{word} has no list of values: sweep with commas or range()")
        if not found[key]:
            raise InputError(f"{word} sweeps over no values")
    return found


def combinations(grid: Axes) -> list[list[str]]:
    if math.prod(map(len, grid.values())) > MOST_JOBS:
        raise InputError(f"a sweep may have {MOST_JOBS:,} runs at most")
    return [list(overrides) for overrides in product(*grid.values())]
