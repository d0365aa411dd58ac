"""Decides which setting stands for a method, which method is best, and which differences are significant."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from math import inf
from statistics import fmean
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from eitrbf.experiment import phantom_scores
from eitrbf.report.choices import Choices
from eitrbf.report.glossary import METRICS
from eitrbf.report.paired import LEAST_SEEDS, Difference, corrected, t_test, weakest
from eitrbf.report.pooling import Pool, grouped, method_names
from eitrbf.report.table import Cell, Figure, cell

Fetch = Callable[[str, str], bytes]  # A run's ID and an artifact's name -> its content, or OSError.
_USUAL_RANKING = ("mse", "score", "dice", "misfit")  # The first of these that a data set has.
_DRAWN_BY_SEED = ("simulated", "tank", "chest")  # In other kinds, every seed meets the same frames.
MOST_TESTED = 40  # Among more settings, only the one that stands for each method is tested.
_OPEN_FILES = 256  # Of a few megabytes each.


class Referee:
    def __init__(self, fetch: Fetch, choices: Choices) -> None:
        self.fetch = fetch
        self.choices = choices
        self._file = lru_cache(_OPEN_FILES)(self._read_file)
        self._array = lru_cache(_OPEN_FILES)(self._read_array)

    def ranking_metric(self, pools: Sequence[Pool]) -> str:
        """The first of the user's that these have, or the usual one."""
        wanted = [
            name for name in self.choices.metrics if name in METRICS and METRICS[name].ideal is not None
        ]
        split = self.choices.split_of(pools)
        for name in (*wanted, *_USUAL_RANKING):
            if any(pool.values(name, split) for pool in pools):
                return name
        return _USUAL_RANKING[0]

    def contenders(self, pools: Sequence[Pool], level: float | None = None) -> list[Pool]:
        """Of pools that share their test: for each method, its best setting on `validation` at that noise.

        Unless they share that split there is no choosing, and all of its settings stay.
        """
        metric = self.ranking_metric(pools)
        current = [pool for pool in pools if pool.runs and not (pool.is_outdated or pool.is_bound)]
        kept = []
        for settings in grouped(current, lambda pool: pool.method):
            sizes = {pool.mean("frames", "validation") for pool in settings}
            if len(sizes) == 1 and all(pool.values(metric, "validation") for pool in settings):
                settings = [min(settings, key=lambda pool: loss(pool, metric, "validation", level))]
            kept += settings
        return kept

    def differences(
        self, pools: Sequence[Pool], reference: Pool, metric: str, split: str, level: float | None = None
    ) -> dict[Pool, Difference]:
        """Each of the pools less the reference, with p corrected for their number."""
        others = [pool for pool in pools if pool is not reference]
        tests = {pool: self._on_all_seeds(pool, reference, metric, split, level) for pool in others}
        return corrected({pool: test for pool, test in tests.items() if test})

    def reference(self, pools: Sequence[Pool]) -> Pool | None:
        """Of pools that share their test, the one that the user tests against."""
        return next(iter(self.contenders(list(filter(self.choices.is_reference, pools)))), None)

    def against(self, pools: Sequence[Pool]) -> str | None:
        """What a table of these pools says that they are tested against, if the user chose that."""
        found = [self.reference(rivals) for rivals in grouped(pools, lambda pool: pool.test)]
        names = " or ".join(dict.fromkeys(method_names([pool for pool in found if pool])))
        if not names:
            return None
        return names if all(found) else f"{names}, or else from the best"

    def column(
        self, pools: Sequence[Pool], metric: str, split: str, level: float | None = None, spread: bool = False
    ) -> list[Cell]:
        """A cell for each pool. Among those that share their test, the best is marked and the others are tested."""
        cells = {}
        for pool in pools:
            spreads = pool.values(f"{metric}_std", split, level) if spread else None
            cells[pool] = cell(pool, pool.values(metric, split, level), spreads)
        figures = {pool: each for pool, each in cells.items() if isinstance(each, Figure)}
        ranked = [pool for pool in figures if not (pool.is_outdated or pool.is_bound)]
        for rivals in grouped(ranked, lambda pool: pool.test):
            if len(rivals) < 2 or METRICS[metric].ideal is None or split == "train":
                continue
            losses = {pool: loss(pool, metric, split, level) for pool in self.contenders(rivals, level)}
            best = min(losses, key=losses.__getitem__)
            tested = rivals if len(rivals) <= MOST_TESTED else list(losses)
            tests = self.differences(tested, self.reference(rivals) or best, metric, split, level)
            for pool in rivals:
                is_best = losses.get(pool) == losses[best]
                cells[pool] = replace(figures[pool], is_best=is_best, difference=tests.get(pool))
        return list(cells.values())

    def by_phantom(self, run_id: str, metric: str, split: str, level: float | None) -> np.ndarray | None:
        """(n,), and with no level the mean over all. None if the run did not keep it."""
        values = self._array(run_id, f"{split}.{metric}")
        levels = self._array(run_id, "levels")
        if values is None or levels is None:
            return None
        return values.mean(axis=0, dtype=float) if level is None else values[levels.tolist().index(level)]

    def _on_all_seeds(
        self, pool: Pool, other: Pool, metric: str, split: str, level: float | None
    ) -> Difference | None:
        """Where a ranking leaves out seeds that both of these have, the difference must hold with those too."""
        shown = self._difference(pool, other, metric, split, level)
        if not (shown and pool.whole and other.whole):
            return shown
        seeds = set(pool.whole.seeds) & set(other.whole.seeds)
        wider = self._difference(
            pool.whole.on_seeds(seeds), other.whole.on_seeds(seeds), metric, split, level
        )
        if wider and wider.estimate.mean * shown.estimate.mean < 0:
            return replace(wider, p=1.0)
        return weakest([shown, wider])

    def _difference(
        self, pool: Pool, other: Pool, metric: str, split: str, level: float | None
    ) -> Difference | None:
        own, others = (each.values(metric, split, level) for each in (pool, other))
        if not (own and others):
            return None
        # A value above the ideal is as good as one equally far below it, so the other is mirrored to this side.
        ideal = METRICS[metric].ideal or 0
        is_across = (fmean(own.values()) - ideal) * (fmean(others.values()) - ideal) < 0

        def gaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
            return first - (2 * ideal - second if is_across else second)

        seeds = [seed for seed in own if seed in others]
        by_seed = None
        if len(seeds) >= LEAST_SEEDS:
            by_seed = t_test(
                gaps(*(np.array([each[seed] for seed in seeds]) for each in (own, others))), "seeds"
            )
        own_cases, other_cases = (self._cases(each, metric, split, level) for each in (pool, other))
        if own_cases is None or other_cases is None:
            # Seeds alone say nothing about other frames, unless they draw those.
            return by_seed if pool.kind in _DRAWN_BY_SEED else None
        by_case = t_test(gaps(own_cases, other_cases), "phantoms" if pool.levels else "cases")
        return weakest([by_seed, by_case]) if by_case else None

    def _cases(self, pool: Pool, metric: str, split: str, level: float | None) -> np.ndarray | None:
        """A value for each phantom or case that is independent of the others."""
        if not pool.levels:
            if split != pool.main_split:
                return None
            split = "test"
        found = [self.by_phantom(run.run_id, metric, split, level) for run in pool.runs]
        by_seed = [values for values in found if values is not None]
        if len(by_seed) < len(found):
            return None
        if pool.kind in _DRAWN_BY_SEED:
            return np.concatenate(by_seed)
        values = np.mean(by_seed, axis=0)
        weights = self.by_phantom(pool.runs[0].run_id, f"{metric}_weight", split, None)
        if weights is not None:
            values = values * weights
        scenes = self.by_phantom(pool.runs[0].run_id, "scene", split, None)
        return values if scenes is None else pd.Series(values).groupby(scenes).mean().to_numpy()

    def _read_file(self, run_id: str) -> Mapping[str, np.ndarray]:
        try:
            return phantom_scores.from_bytes(self.fetch(run_id, phantom_scores.FILE))
        except OSError, EOFError, ValueError, BadZipFile:  # Runs of earlier releases have none.
            return {}

    def _read_array(self, run_id: str, name: str) -> np.ndarray | None:
        return self._file(run_id).get(name)


def loss(pool: Pool, metric: str, split: str, level: float | None = None) -> float:
    value = pool.mean(metric, split, level)
    return inf if value is None else METRICS[metric].loss(value)
