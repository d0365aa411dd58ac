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
            are_named_apart = len({pool.given_name for pool in matching}) > 1
            for pool in matching:
                new = name or pool.given_name
                if name and pool.given_name and are_named_apart:
                    new = f"{name} ({pool.given_name})"
                chosen.setdefault(pool, replace(pool, given_name=new, former_name=pool.given_name))
        return list(chosen.values())

    def is_reference(self, pool: Pool) -> bool:
        return self.against is not None and _matches(self.against, pool)

    def split_of(self, pools: Sequence[Pool]) -> str:
        """The one that ranks these. A data set that lacks `split` keeps its own."""
        if any(pool.levels and self.split in pool.splits for pool in pools):
            return self.split
        return next((pool.main_split for pool in pools if pool.splits), "test")

    def check(self, pools: list[Pool]) -> None:
        """For the pools that were `selected`."""
        if self.methods and not any(pool.runs for pool in pools):
            raise InputError("--methods: all of those runs failed")
        if self.against is not None:
            _matching(self.against, pools, "--against")
        splits = {split for pool in pools if pool.levels for split in pool.splits} - {"train", "validation"}
        if self.split not in {"test", *splits}:
            raise InputError(
                f"--split: no run is ranked on {self.split}. {suggestion(self.split, splits | {'test'})}"
            )
        scored = {name for name in METRICS for pool in pools if pool.values(name, self.split_of([pool]))}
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
    is_known = any(which.startswith(f"{name} ") for name in names)
    hint = "Its runs have other settings." if is_known else suggestion(which, names)
    raise InputError(f"{option}: no run is of {which}. {hint}")


def _matches(which: str, pool: Pool) -> bool:
    """`which` is a user's name, a method or a model, and then any of its settings, as in "rbf-lasso k=300"."""
    names = {*pool.method, pool.former_name, pool.settings["model"]} - {""}
    if which in names:
        return True
    name = " ".join(word for word in which.split() if "=" not in word)
    settings = [word.split("=", 1) for word in which.split() if "=" in word]
    if name not in names and (name or not settings):
        return False
    return all(key in pool.settings and _is_value(value, pool.settings[key]) for key, value in settings)


def _is_value(text: str, value: object) -> bool:
    with suppress(ValueError):
        if float(text) == value:
            return True
    return text == setting_text(value)
