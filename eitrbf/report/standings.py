"""The answer for each data set: its methods in order, each at the setting that validation chose."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from eitrbf.report.glossary import METRICS, TIMES, data_title
from eitrbf.report.labels import FURTHER_TESTS, spelt_out, varying, what_is_scored
from eitrbf.report.pooling import Estimate, Pool, grouped, method_names
from eitrbf.report.rankings import in_order
from eitrbf.report.referee import Referee
from eitrbf.report.table import Cell, Figure, Table, annotated, counted, percent, seed_note, time_cell

_USUAL_METRICS = ("mse", "ssim", "psnr", "dice")
_USUAL_MEASURED_METRICS = ("score", "dice", "position_distance", "found", "misfit")
_SCORE_DIGITS = 4  # The challenge's leaders lie hundredths apart.


@dataclass(frozen=True, eq=False)
class Standing:
    tried: list[Pool]  # They share their test, and all have finished runs.
    referee: Referee
    differs_in: Sequence[str] = ()  # The settings that tell its test from others of the same data set.

    @property
    def data(self) -> str:
        return self.tried[0].settings["data"]

    @cached_property
    def metric(self) -> str:
        return self.referee.ranking_metric(self.tried)

    @cached_property
    def split(self) -> str:
        """The user's, if all of these were scored on it."""
        splits = {self.referee.choices.split_of(pool) for pool in self.tried}
        return splits.pop() if len(splits) == 1 else "test"

    @cached_property
    def ranked(self) -> list[Pool]:
        """The contenders, best first."""
        contenders = self.referee.contenders(self.tried)
        return [pool for pool in in_order(self.tried, self.referee) if pool in contenders]

    @cached_property
    def shown(self) -> list[Pool]:
        """In the user's order if there is one. Methods that have only runs from older code come last."""
        current = {pool.method for pool in self.ranked}
        older = [pool for pool in in_order(self.tried, self.referee) if pool.method not in current]
        if self.referee.choices.methods:
            return [pool for pool in self.tried if pool in self.ranked] + older
        return self.ranked + older

    @cached_property
    def names(self) -> dict[Pool, str]:
        """With the settings that tell it from the method's others. A user's name gets them only if it must."""
        names = {}
        for pool, name in zip(self.shown, method_names(self.shown), strict=True):
            words = self._own_settings(pool, self.shown if pool.given_name else self.tried)
            names[pool] = " ".join([name, *(word for word in words if word not in name.split())])
        return names

    @cached_property
    def metrics(self) -> list[str]:
        """Those of the user's that this data set has, or else the usual ones."""

        def is_scored(name: str) -> bool:
            return any(pool.values(name, self.split) for pool in self.shown)

        wanted = [
            name for name in dict.fromkeys(self.referee.choices.metrics) if name in TIMES or is_scored(name)
        ]
        if any(map(is_scored, wanted)):
            return wanted
        usual = _USUAL_METRICS if self.tried[0].levels else _USUAL_MEASURED_METRICS
        return [*filter(is_scored, usual), *wanted]

    @property
    def place(self) -> str:
        """Such as "simulated discs at 0% to 10% noise"."""
        first = self.tried[0]
        words = [data_title(self.data)]
        if first.levels and first.kind != "file":
            ends = dict.fromkeys([percent(first.levels[0]), percent(first.levels[-1])])
            words.append(f"at {' to '.join(ends)} noise")
        others = spelt_out(first.settings, set(self.differs_in) - {"test_noise"})
        if first.levels and self.split != "test":
            others.append(f"split {self.split}")
        return " ".join([*words, f"({', '.join(others)})"] if others else words)

    def choice_notes(self) -> list[str]:
        """Which setting stands for each method that had several."""
        chosen = []
        current = [pool for pool in self.tried if not pool.is_outdated]
        for pool, name in zip(self.ranked, method_names(self.ranked), strict=True):
            tried, kept = (
                sum(other.method == pool.method for other in each) for each in (current, self.ranked)
            )
            if tried > kept:
                chosen.append(
                    f"{' '.join(self._own_settings(pool, current))} for {name}, of {tried} settings"
                )
        notes = (
            [f"Chosen by {METRICS[self.metric].term} on validation: {'; '.join(chosen)}."] if chosen else []
        )
        if self.has_unchosen_settings:
            notes.append(
                "These runs have no validation split, so the order of a method's settings chooses none."
            )
        return notes

    @property
    def has_unchosen_settings(self) -> bool:
        return len({pool.method for pool in self.ranked}) < len(self.ranked)

    def table(self, *, with_margin: bool = False) -> Table:
        pools = self.shown
        first = pools[0]
        columns: dict[str, list[Cell]] = {}
        if with_margin:
            columns["Rank"] = [
                str(self.ranked.index(pool) + 1) if pool in self.ranked else "" for pool in pools
            ]
        for name in self.metrics:
            columns |= self._columns(name)
            if with_margin and name == self.metric and len(self.ranked) > 1:
                columns["× best" if METRICS[name].is_error else "− best"] = list(map(self._margin, pools))
        names = [annotated(self.names[pool], pool, pools) for pool in pools]
        rows = [list(row) for row in zip(names, *columns.values(), strict=True)]
        notes = []
        if first.levels:
            averaged = f", averaged over {len(first.levels)} noise levels" if len(first.levels) > 1 else ""
            notes.append(f"Scored on {counted(self.phantoms, 'phantom')}{averaged}.")
        if first.is_format_1 and "position_distance" in self.metrics:
            notes.append("Release 0.1.0 kept the worst object's position distance, not the mean.")
        notes += [*seed_note(pools), *self.choice_notes()]
        header = ["Method", *columns]
        return Table(f"Results on {self.place}", header, rows, notes, against=self.referee.against(pools))

    @property
    def phantoms(self) -> int:
        """Of simulated data, in the split that ranks."""
        return int(self.tried[0].mean("frames", self.split) or 0)

    def _own_settings(self, pool: Pool, among: list[Pool]) -> list[str]:
        settings = [other.settings for other in among if other.method == pool.method]
        return spelt_out(pool.settings, varying(settings)) if len(settings) > 1 else []

    def _columns(self, name: str) -> dict[str, list[Cell]]:
        if name in TIMES:
            return {TIMES[name][0]: [time_cell(pool, name) for pool in self.shown]}
        if name != "score":
            return {METRICS[name].heading: self.referee.column(self.shown, name, self.split)}
        columns = {}
        for split in self.shown[
            0
        ].splits:  # Each level, and then the total, which alone has cases to test on.
            marked = self.referee.column(self.shown, name, split)
            changes: dict = {"digits": _SCORE_DIGITS} if split == self.split else {"is_best": False}
            columns[split] = [each if isinstance(each, str) else replace(each, **changes) for each in marked]
        return columns

    def _margin(self, pool: Pool) -> Cell:
        own, best = (each.mean(self.metric, self.split) for each in (pool, self.ranked[0]))
        if own is None or best is None or pool.is_outdated:
            return ""
        if not METRICS[self.metric].is_error:
            return Figure(Estimate(own - best), digits=2)
        return Figure(Estimate(own / best)) if best else ""


def standings(pools: Sequence[Pool], referee: Referee) -> list[list[Standing]]:
    """For each data set, a standing for each of its tests. The one that compares the most methods is first.

    Simulated data sets come before measured ones, and larger comparisons before smaller ones.
    """
    scored = [pool for pool in pools if pool.splits]
    found = []
    for of_data in grouped(scored, lambda pool: pool.settings["data"]):
        groups = sorted(_comparable(of_data), key=_breadth, reverse=True)
        # What one method alone was scored on says nothing new if that method has a rank already.
        ranked = {pool.method for pool in groups[0]}
        groups[1:] = [group for group in groups[1:] if len(group) > 1 or group[0].method not in ranked]
        differing = (
            varying([what_is_scored(group[0].settings) for group in groups]) if len(groups) > 1 else []
        )
        differing = ["data.path" if name == "data.files" else name for name in differing]
        found.append([Standing(group, referee, differing) for group in groups])
    return sorted(found, key=lambda each: (not each[0].tried[0].levels, -len(each[0].tried)))


def _comparable(pools: list[Pool]) -> Iterator[list[Pool]]:
    """Groups with one test. A pool with more seeds than a group's also joins it, with those seeds alone."""
    for alike in grouped(pools, lambda pool: what_is_scored(pool.settings)):
        if not alike[0].levels:
            yield alike
            continue
        for seeds in sorted({tuple(pool.seeds) for pool in alike}):
            members = [_on_seeds(pool, seeds) for pool in alike if set(seeds) <= set(pool.seeds)]
            # Further test sets change nothing in this one.
            twins = grouped(members, lambda pool: [pool.method, pool.settings | dict.fromkeys(FURTHER_TESTS)])
            yield [min(same, key=lambda pool: (pool.is_outdated, -len(pool.splits))) for same in twins]


def _on_seeds(pool: Pool, seeds: Sequence[int]) -> Pool:
    if len(pool.runs) == len(seeds):
        return pool
    return replace(pool, runs=[run for run in pool.runs if run.settings["seed"] in seeds])


def _breadth(pools: list[Pool]) -> tuple[int, ...]:
    methods = {pool.method for pool in pools if not pool.is_outdated}
    first = pools[0]
    return len(methods), len(first.levels), "subset" not in first.settings, len(first.runs), len(pools)
