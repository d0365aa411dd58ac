"""Words on the command line -> the overrides of each job."""

import math
import re
from collections.abc import Callable, Iterable
from functools import cache
from itertools import islice, product

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, Quote, QuotedString
from hydra.errors import HydraException

from eitrbf.errors import InputError

MOST_JOBS = 100_000
# Paths and labels are taken as typed, whatever characters they hold.
_TEXT_KEYS = re.compile(r"\+*(runs_dir|report|name|data\.path|tags\.[^=]+)")
_SWEPT_FILES = ("model.path", "data.outline", "data.electrodes", "data.protocol")
_NUMBER_OR_SWEEP = re.compile(r",|^-?\d+(\.\d*)?$|^range\(|^\$\{")
_QUOTED = re.compile(r"""'([^'\\]|\\.)*'|"([^"\\]|\\.)*\"""", re.DOTALL)
_REFERENCE = re.compile(r"(\\*)\$\{")  # With the backslashes that OmegaConf would read as escapes.

Axes = dict[str, list[str]]  # The overrides that each key runs through.


@cache
def parse(word: str) -> Override:
    key, equals, value = word.partition("=")
    is_text = _TEXT_KEYS.fullmatch(key) or (key in _SWEPT_FILES and not _NUMBER_OR_SWEEP.search(value))
    if equals and is_text and value != "null" and not _QUOTED.fullmatch(value):
        word = quoted(key, value)
    try:
        return OverridesParser.create().parse_overrides([word])[0]
    except HydraException as error:
        raise InputError(
            f"cannot read {word!r}: {str(error).splitlines()[0]}. Settings are written key=value or key=a,b with "
            """no spaces, and text with other characters goes in quotes, as in "key='text'\""""
        ) from error


def for_hydra(word: str) -> str:
    """With quotes round what is taken as typed. In a name, even ${...} is only text."""
    override = parse(word)
    value = override.value()
    if override.key_or_group == "name" and isinstance(value, str):
        return quoted(override.get_key_element(), _REFERENCE.sub(r"\1\1\\${", value))
    return override.input_line or word


def task_overrides(words: Iterable[str]) -> list[str]:
    """Those that are not about Hydra itself, as it is to read them."""
    return [for_hydra(word) for word in words if not parse(word).is_hydra_override()]


def quoted(key: str, text: str) -> str:
    return f"{key}={QuotedString(text, Quote.single).with_quotes()}"


def axes(words: Iterable[str], options_of: Callable[[str], list[str]]) -> Axes:
    """`options_of` gives the files of a group such as "model", from which glob() picks."""
    return {parse(word).get_key_element(): _values(word, options_of) for word in words}


def _values(word: str, options_of: Callable[[str], list[str]]) -> list[str]:
    override = parse(word)
    if not override.is_sweep_override():
        return [word]
    if override.is_hydra_override():
        raise InputError(f"cannot sweep {word}: Hydra's own settings take one value. A list is written [a,b]")
    if isinstance(glob := override.value(), Glob):
        names = glob.filter(options_of(override.key_or_group))
        if not names:
            raise InputError(f"{word} matches no file. glob() picks among those of model, data or experiment")
        return [f"{override.get_key_element()}={name}" for name in names]
    try:
        values = list(islice(override.sweep_string_iterator(), MOST_JOBS + 1))
    except (HydraException, ValueError) as error:
        raise InputError(f"cannot sweep {word}: {error}. Use commas or range()") from error
    if not values:
        raise InputError(f"{word} sweeps over no values")
    return [f"{override.get_key_element()}={value}" for value in values]


def combinations(grid: Axes) -> list[list[str]]:
    if math.prod(map(len, grid.values())) > MOST_JOBS:
        raise InputError(f"a sweep may have {MOST_JOBS:,} runs at most")
    return [list(overrides) for overrides in product(*grid.values())]
