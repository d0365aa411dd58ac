"""Finds the runs that bear on a claim, and turns a figure into a verdict."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from eitrbf.models.choices import PAPER_LAM, NetworkChoices
from eitrbf.report import paper
from eitrbf.report.pooling import BySeed, Pool, estimate
from eitrbf.report.table import Figure

REPRODUCED, NOT_REPRODUCED, UNCLEAR = "reproduced", "not reproduced", "unclear"
_CLAIMS_VARY = ("reg", "width", "b", "k", "lam", "lam2", "noise", "test_noise")


class NoRunsError(Exception):
    """The store lacks a run that a claim needs."""


@dataclass(frozen=True)
class Finding:
    text: str
    verdict: str | None = None  # None for a remark.


def paired(function: Callable[..., float], *values: BySeed) -> BySeed:
    """`function` of the values, seed by seed, on the seeds that all have."""
    seeds = sorted(set.intersection(*map(set, values)))
    if not seeds:
        raise NoRunsError
    return {seed: function(*(each[seed] for each in values)) for seed in seeds}


def ratio(top: BySeed, bottom: BySeed) -> BySeed:
    return paired(lambda a, b: a / max(b, 1e-300), top, bottom)


def difference(first: BySeed, second: BySeed) -> BySeed:
    return paired(lambda a, b: a - b, first, second)


def shown(values: BySeed) -> str:
    found = estimate(values)
    if not found:
        raise NoRunsError
    return f"{Figure(found).text} {Figure(found).interval}".strip()


def judge(what: str, values: BySeed, holds: float, fails: float) -> Finding:
    """Reproduced if the whole interval reaches `holds`, not reproduced if it all lies beyond `fails`."""
    found = estimate(values)
    assert found
    upwards = holds > fails
    worst, best = (found.low, found.high) if upwards else (-found.high, -found.low)
    sign = 1 if upwards else -1
    verdict = REPRODUCED if worst >= sign * holds else NOT_REPRODUCED if best <= sign * fails else UNCLEAR
    needed, refuted = ("≥", "≤") if upwards else ("≤", "≥")
    return Finding(
        f"{what}: {shown(values)} (holds if {needed} {holds:g}, fails if {refuted} {fails:g})", verdict
    )


class Evidence:
    """The paper's networks on one data set: the paper's own if it is there, else the one with most runs."""

    def __init__(self, pools: Sequence[Pool]) -> None:
        alike = defaultdict(list)
        for pool in pools:
            if pool.runs and paper.is_paper_network(pool.settings):
                rest = {name: value for name, value in pool.settings.items() if name not in _CLAIMS_VARY}
                alike[json.dumps(rest, sort_keys=True)].append(pool)
        self.pools = max(
            alike.values(), key=lambda group: (not _departures(group[0]), len(group)), default=[]
        )

    @property
    def departures(self) -> list[str]:
        return _departures(self.pools[0]) if self.pools else []

    def find(
        self, reg: str, *, auto: bool = False, levels: Sequence[float] = (0.0,), **wanted: Any
    ) -> list[Pool]:
        """Pools scored at `levels`, with the paper's settings but for `wanted`, where None means any."""
        wanted = {
            "reg": reg,
            "width": "fixed",
            "b": 1,
            "noise": 0,
            "lam": "auto" if auto else PAPER_LAM.get(reg),
        } | wanted
        if not auto:
            wanted["lam2"] = NetworkChoices().lam2
        found = [
            pool
            for pool in self.pools
            if set(levels) <= set(pool.levels)
            and all(
                value is None or pool.settings.get(name, value) == value for name, value in wanted.items()
            )
            # With "auto", the levels also decide λ.
            and (pool.settings.get("lam") != "auto" or len(levels) > 1 or len(pool.levels) == 1)
        ]
        if not found:
            raise NoRunsError
        return found

    def one(self, reg: str, **wanted: Any) -> Pool:
        """Of those that `find` gives, the one nearest to the default k, with the most seeds."""
        found = self.find(reg, **wanted)
        usual = NetworkChoices.model_validate({"reg": reg}).in_effect(found[0].settings["data.train"])["k"]
        return min(found, key=lambda pool: (abs(math.log(pool.settings["k"] / usual)), -len(pool.runs)))

    def along(self, name: str, reg: str, least: int, **wanted: Any) -> dict[float, Pool]:
        """A pool for each value of a setting, in rising order."""
        wanted[name] = None
        values = sorted({pool.settings[name] for pool in self.find(reg, **wanted)})
        if len(values) < least:
            raise NoRunsError
        return {value: self.one(reg, **wanted | {name: value}) for value in values}


def _departures(pool: Pool) -> list[str]:
    return [name for name in paper.departures(pool.settings) if name not in _CLAIMS_VARY]
