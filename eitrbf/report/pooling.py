"""Pools runs that differ in nothing but their seed."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean, median, stdev
from typing import Any, Self

from scipy.special import stdtrit

from eitrbf.experiment.record import Record, setting_text
from eitrbf.models.paper import PAPER_K
from eitrbf.report.glossary import TIMES
from eitrbf.report.labels import (
    distinguishing,
    label,
    method_name,
    setting_order,
    spelt_out,
    varying,
    what_is_scored,
)

BySeed = dict[int, float]


@dataclass(frozen=True)
class Estimate:
    """A mean of `count` values, and half the width of its 95% interval (Student's t). One value has none."""

    mean: float
    margin: float = 0.0
    count: int = 1

    @classmethod
    def of(cls, mean: float, standard_error: float, count: int) -> Self:
        return cls(mean, float(stdtrit(count - 1, 0.975)) * standard_error, count)

    @property
    def low(self) -> float:
        return self.mean - self.margin

    @property
    def high(self) -> float:
        return self.mean + self.margin


def estimate(by_seed: BySeed) -> Estimate | None:
    values = list(by_seed.values())
    if len(values) < 2:
        return Estimate(values[0]) if values else None
    return Estimate.of(fmean(values), stdev(values) / len(values) ** 0.5, len(values))


@dataclass(frozen=True, eq=False)
class Pool:
    settings: dict[str, Any]  # Without the seed.
    runs: list[Record]  # Finished, one for each seed.
    failures: list[Record]  # Of seeds that never finished.
    commands: dict[str, list[str]]  # By preset.
    is_outdated: bool  # Whether its model has since run with other code.
    given_name: str = ""  # By the user.
    former_name: str = ""  # The one of its runs, if an export has given it another.
    whole: Pool | None = None  # The pool with all of its seeds, if this one has only some.

    @property
    def method(self) -> tuple[str, str]:
        """Pools that share it are settings of one method."""
        return self.given_name, " ".join(
            [method_name(self.settings), *spelt_out(self.settings, self.sources)]
        )

    @property
    def is_bound(self) -> bool:
        """The limit sees the truth. It stands beside the methods, and is never ranked or tested."""
        return self.settings["model"] == "limit"

    @property
    def sources(self) -> list[str]:
        """Each file of images that were made elsewhere is a method of its own, unless a name joins them."""
        return ["model.path"] if self.settings["model"] == "predictions" and not self.given_name else []

    @property
    def seeds(self) -> list[int]:
        return sorted(run.settings["seed"] for run in self.runs or self.failures)

    @property
    def kind(self) -> str:
        return self.settings.get("data.kind", "simulated")

    @property
    def is_format_1(self) -> bool:
        """Of measured data, whose runs then held several methods and kept no images."""
        return not self.levels and "data.kind" not in self.settings

    @cached_property
    def test(self) -> dict[str, Any]:
        """The settings that decide what it was scored on. Only pools that share them can be ranked."""
        test = what_is_scored(self.settings)
        return test | {"seed": self.seeds} if self.levels else test

    @property
    def levels(self) -> list[float]:
        """Empty for measured data."""
        return self.settings.get("test_noise", [])

    @property
    def converged(self) -> bool:
        return all(run.converged for run in self.runs)

    @cached_property
    def splits(self) -> list[str]:
        return list(dict.fromkeys(row["split"] for run in self.runs[:1] for row in run.scores))

    @property
    def main_split(self) -> str:
        """Of measured data, the row that sums up the cases."""
        return "test" if self.levels or not self.splits else self.splits[-1]

    @cached_property
    def _rows(self) -> dict[tuple[str, float | None], dict[int, dict[str, Any]]]:
        rows: dict = defaultdict(dict)
        for run in self.runs:
            for row in run.scores:
                rows[row["split"], row["test_noise"]][run.settings["seed"]] = row
        return dict(rows)

    def values(self, metric: str, split: str = "test", level: float | None = None) -> BySeed:
        """With no level, the mean over all that were scored."""
        found = defaultdict(list)
        for each in self.levels if level is None and self.levels else [level]:
            for seed, row in self._rows.get((split, each), {}).items():
                if row.get(metric) is not None:
                    found[seed].append(row[metric])
        return {seed: fmean(values) for seed, values in found.items()}

    def mean(self, metric: str, split: str = "test", level: float | None = None) -> float | None:
        values = self.values(metric, split, level)
        return fmean(values.values()) if values else None

    def on_seeds(self, seeds: Collection[int]) -> Pool:
        runs = [run for run in self.runs if run.settings["seed"] in seeds]
        return self if len(runs) == len(self.runs) else replace(self, runs=runs, whole=self.whole or self)

    def time(self, name: str) -> float | None:
        """One of `TIMES`, as the median over seeds. A slow start would spoil a mean, and take its interval below 0."""
        _, fact, factor = TIMES[name]
        seconds = self.fact(fact).values()
        return factor * median(seconds) if seconds else None

    def fact(self, name: str) -> BySeed:
        return {run.settings["seed"]: run.facts[name] for run in self.runs if name in run.facts}


def pool_runs(records: Iterable[Record]) -> list[Pool]:
    """Of repeats the one last asked for counts, and runs made by other code than that one's are left out."""
    alike = defaultdict(list)
    latest_code = {}
    by_method = [each for record in records for each in record.by_method()]
    for record in sorted(by_method, key=lambda record: record.requested):
        latest_code[_model_of(record)] = _without_readers(record.code)
        settings = {name: value for name, value in record.settings.items() if name != "seed"}
        alike[json.dumps(settings, sort_keys=True)].append(record)
    pools = []
    for key, group in alike.items():
        current = [record for record in group if record.code == group[-1].code]
        finished = {record.settings["seed"]: record for record in current if record.error is None}
        failed = {
            record.settings["seed"]: record for record in current if record.settings["seed"] not in finished
        }
        commands: dict[str, list[str]] = defaultdict(list)
        for preset, command in sorted({item for record in group for item in record.presets.items()}):
            commands[preset].append(command)
        runs = [finished[seed] for seed in sorted(finished)]
        is_outdated = _without_readers(group[-1].code) != latest_code[_model_of(group[-1])]
        name = next((record.given_name for record in reversed(group) if record.given_name), "")
        pools.append(Pool(json.loads(key), runs, list(failed.values()), dict(commands), is_outdated, name))
    return sorted(pools, key=_place)


def _without_readers(code: str) -> str:
    """What all runs of a model share. Only those that read files depend on the readers too."""
    return code.partition("+")[0]


def _model_of(record: Record) -> tuple[str, ...]:
    """Runs that share this have the same code, until that is edited or upgraded."""
    targets = [value for name, value in record.settings.items() if name.endswith("_target_")]
    return record.settings["model"], *sorted(targets)


def grouped(pools: Iterable[Pool], key: Callable[[Pool], object]) -> list[list[Pool]]:
    """Pools with equal keys, which JSON must be able to hold."""
    groups = defaultdict(list)
    for pool in pools:
        groups[json.dumps(key(pool), sort_keys=True)].append(pool)
    return list(groups.values())


def _place(pool: Pool) -> list:
    """An order that does not depend on that of the sweep: the paper's methods first, numbers by size."""
    settings = pool.settings
    regs = list(PAPER_K)
    rank = regs.index(settings["reg"]) if settings.get("reg") in regs else len(regs)
    place: list = [settings["data"], settings["model"] != "rbf", settings["model"], rank]
    for name in sorted(settings, key=setting_order):
        value = settings[name]
        place.append((name, 0, value) if isinstance(value, int | float) else (name, 1, setting_text(value)))
    return place


def method_names(pools: Sequence[Pool]) -> list[str]:
    """The user's name for each, with the method where several have the same; else the plain label."""
    methods = {pool.method for pool in pools}
    names = []
    for pool in pools:
        given, method = pool.method
        if not given:
            names.append(label(pool.settings, pool.sources))
        elif sum(given == other for other, _ in methods) > 1:
            names.append(f"{given} ({method})")
        else:
            names.append(given)
    return names


def labels(pools: Sequence[Pool], without: Sequence[str] = ()) -> list[str]:
    """With the settings in which they differ. A user's name gets only those that differ under that name."""
    found = []
    differing = distinguishing([pool.settings for pool in pools])
    named = grouped([pool for pool in pools if pool.given_name], lambda pool: pool.method)
    own = {group[0].method: varying([pool.settings for pool in group]) for group in named}
    for pool, name, keys in zip(pools, method_names(pools), differing, strict=True):
        if pool.settings.get("lam") == "auto":  # Else it would pass for the paper's λ.
            keys = [*keys, "lam"]
        keys = [key for key in keys if key not in without]
        if pool.given_name:
            found.append(" ".join([name, *spelt_out(pool.settings, set(keys) & set(own[pool.method]))]))
        else:
            found.append(label(pool.settings, keys))
    return found
