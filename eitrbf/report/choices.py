"""What the user asks of an export. Each choice is obeyed, or refused before anything is written."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from eitrbf.errors import InputError
from eitrbf.experiment.record import setting_text
from eitrbf.report.glossary import METRICS, TIMES
from eitrbf.report.pooling import Pool
from eitrbf.validation import suggestion

_MOST_PHANTOMS = 48


@dataclass(frozen=True)
class Choices:
    """docs/comparing.md explains each."""

    metrics: Sequence[str] = ()
    split: str = "test"
    methods: Sequence[str] = ()  # Each is WHICH or WHICH:NAME.
    against: str | None = None
    phantoms: Sequence[str] = ()  # Numbers from 1, or the names of measured cases.
    worst: int | None = None
    picture_noise: float | None = None

    def selected(self, pools: list[Pool]) -> list[Pool]:
        """Those of `methods`, in that order and under their new names."""
        if not self.methods:
            return pools
        chosen: dict[Pool, Pool] = {}
        for method in self.methods:
            which, _, name = (part.strip() for part in method.partition(":"))
            matching = _matching(which, pools, "--methods")
            if all(pool in chosen for pool in matching):
                raise InputError(f"--methods: the runs of {which} are all taken by an earlier entry")
            if "=" in which:  # Else its runs would count as settings of one method with any others.
                name = name or which
            for pool in matching:
                chosen.setdefault(pool, replace(pool, given_name=name or pool.given_name))
        return list(chosen.values())

    def is_reference(self, pool: Pool) -> bool:
        return self.against is not None and _matches(self.against, pool)

    def split_of(self, pool: Pool) -> str:
        """The one that ranks it. A data set that lacks `split` keeps its own."""
        return self.split if pool.levels and self.split in pool.splits else pool.main_split

    def check(self, pools: list[Pool]) -> None:
        """For the pools that were `selected`."""
        if self.against is not None:
            _matching(self.against, pools, "--against")
        splits = {split for pool in pools if pool.levels for split in pool.splits} - {"train"}
        if self.split not in {"test", *splits}:
            raise InputError(
                f"--split: no run is ranked on {self.split}. {suggestion(self.split, splits | {'test'})}"
            )
        scored = {name for name in METRICS for pool in pools if pool.values(name, self.split_of(pool))}
        for name in self.metrics:
            if name not in {*scored, *TIMES}:
                raise InputError(
                    f"--metrics: none of these runs has {name}. {suggestion(name, {*scored, *TIMES})}"
                )
        levels = sorted({level for pool in pools for level in pool.levels})
        if self.picture_noise is not None and self.picture_noise not in levels:
            raise InputError(
                f"--picture-noise: no run was scored at {self.picture_noise:g}. The levels are {setting_text(levels)}"
            )
        if self.worst is not None and self.phantoms:
            raise InputError("give either --phantoms or --worst")
        is_sound_count = self.worst is None or 1 <= self.worst <= _MOST_PHANTOMS
        if not is_sound_count or len(self.phantoms) > _MOST_PHANTOMS:
            raise InputError(f"a picture shows 1 to {_MOST_PHANTOMS} phantoms")


def _matching(which: str, pools: list[Pool], option: str) -> list[Pool]:
    if found := [pool for pool in pools if _matches(which, pool)]:
        return found
    names = {name for pool in pools for name in pool.method if name}
    first = which.partition(" ")[0]
    hint = "Its runs have other settings." if first in names else suggestion(which, names)
    raise InputError(f"{option}: no run is of {which}. {hint}")


def _matches(which: str, pool: Pool) -> bool:
    """`which` is a user's name; or a method or model, and any of its settings, as in "rbf-lasso k=300"."""
    if not which.strip():
        return False
    if which == pool.given_name:
        return True
    for word in which.split():
        key, equals, value = word.partition("=")
        if not equals and word not in (*pool.method, pool.settings["model"]):
            return False
        if equals and not (key in pool.settings and _is_value(value, pool.settings[key])):
            return False
    return True


def _is_value(text: str, value: object) -> bool:
    with suppress(ValueError):
        if float(text) == value:
            return True
    return text == setting_text(value)
