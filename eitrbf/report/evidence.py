"""Finds the runs that bear on a claim, and turns a figure into a verdict."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from eitrbf.models.paper import PAPER_K, PAPER_LAM, PAPER_LAM2, default_k
from eitrbf.report import paper
from eitrbf.report.pooling import BySeed, Pool, estimate, grouped
from eitrbf.report.table import Figure

REPRODUCED = "reproduced"
NOT_REPRODUCED = "not reproduced"
UNCLEAR = "unclear"
_CLAIMS_VARY = ("reg", "width", "b", "k", "lam", "lam2", "noise", "test_noise")


class NoRunsError(Exception):
    """The store lacks a run that a claim needs."""


@dataclass(frozen=True)
class Finding:
    text: str
    verdict: str | None = None  # None for a remark.
    rule: str = ""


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


def judge(sentence: str, values: BySeed, holds: float, fails: float) -> Finding:
    """Reproduced if the whole interval reaches `holds`, not reproduced if it all lies beyond `fails`.

    The figure takes the place of FIGURE in the `sentence`.
    """
    found = estimate(values)
    assert found
    if holds > fails:
        is_reproduced = found.low >= holds
        is_refuted = found.high <= fails
        rule = f"The claim needs {holds:g} or more, and fails at {fails:g} or less."
    else:
        is_reproduced = found.high <= holds
        is_refuted = found.low >= fails
        rule = f"The claim needs {holds:g} or less, and fails at {fails:g} or more."
    verdict = UNCLEAR
    if is_reproduced:
        verdict = REPRODUCED
    elif is_refuted:
        verdict = NOT_REPRODUCED
    return Finding(sentence.replace("FIGURE", shown(values)), verdict, rule)


class Evidence:
    """The paper's networks on one data set: the paper's own if it is there, else the one with most runs."""

    def __init__(self, pools: Sequence[Pool]) -> None:
        simulated = [pool for pool in pools if pool.runs and pool.levels and pool.kind == "simulated"]
        networks = [pool for pool in simulated if paper.is_paper_network(pool.settings)]
        alike = grouped(networks, lambda pool: pool.settings | dict.fromkeys(_CLAIMS_VARY))
        self.pools = max(alike, key=lambda group: (not _departures(group[0]), len(group)), default=[])

    @property
    def departures(self) -> list[str]:
        return _departures(self.pools[0]) if self.pools else []

    def find(
        self, reg: str, *, auto: bool = False, levels: Sequence[float] = (0.0,), **wanted: Any
    ) -> list[Pool]:
        """Pools scored at `levels`, with the paper's settings but for `wanted`, where None means any.

        Without `auto` λ is a default: the calibrated one, or "auto" away from the paper's own settings.
        """
        wanted = {"reg": reg, "width": "fixed", "b": 1, "noise": 0} | wanted
        allowed: dict[str, Any] = {"lam": ["auto"]}
        if not auto:
            allowed = {"lam": [PAPER_LAM.get(reg), "auto"], "lam2": [PAPER_LAM2, "half"]}
        allowed |= {name: [value] for name, value in wanted.items() if value is not None}
        found = [
            pool
            for pool in self.pools
            if set(levels) <= set(pool.levels)
            and all(pool.settings.get(name, values[0]) in values for name, values in allowed.items())
            # With "auto", the levels also decide λ.
            and (not auto or reg not in PAPER_LAM or len(levels) > 1 or len(pool.levels) == 1)
        ]
        if not found:
            raise NoRunsError
        return found

    def one(self, reg: str, **wanted: Any) -> Pool:
        """Of those that `find` gives, the one nearest to the paper's k and λ, with the most seeds."""
        found = self.find(reg, **wanted)
        usual = default_k(None, PAPER_K[reg], found[0].settings["data.train"])

        def distance(pool: Pool) -> tuple:
            is_auto = pool.settings.get("lam") == "auto"
            from_usual = abs(math.log(pool.settings["k"] / usual))
            return from_usual, pool.is_outdated, is_auto, -len(pool.runs), len(pool.levels)

        return min(found, key=distance)

    def along(self, name: str, reg: str, least: int, **wanted: Any) -> dict[float, Pool]:
        """A pool for each value of a setting, in rising order."""
        wanted[name] = None
        values = sorted({pool.settings.get(name, 1) for pool in self.find(reg, **wanted)})
        if len(values) < least:
            raise NoRunsError
        return {value: self.one(reg, **wanted | {name: value}) for value in values}


def _departures(pool: Pool) -> list[str]:
    return [name for name in paper.departures(pool.settings) if name not in _CLAIMS_VARY]
