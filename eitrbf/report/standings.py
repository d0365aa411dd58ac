"""The answer for each data set: its methods in order, each at the setting that validation chose."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from eitrbf.errors import InputError
from eitrbf.report.bounds import bound_note
from eitrbf.report.comparable import comparable
from eitrbf.report.glossary import METRICS, TIMES, data_title
from eitrbf.report.labels import by_paths, spelt_out, varying, what_is_scored
from eitrbf.report.pooling import Estimate, Pool, grouped, method_names
from eitrbf.report.rankings import in_order
from eitrbf.report.referee import Referee
from eitrbf.report.table import Cell, Figure, Table, annotated, counted, percent, seed_note, time_cell

_USUAL_METRICS = ("mse", "ssim", "psnr", "dice", "lost_found", "lost_invented")
_USUAL_MEASURED_METRICS = ("score", "dice", "position_distance", "found", "misfit")


@dataclass(frozen=True, eq=False)
class Standing:
    tried: list[Pool]  # They share their test, and all have finished runs.
    referee: Referee
    differs_in: Sequence[str] = ()  # The settings that tell its test from others of the same data set.

    @property
    def data(self) -> str:
        return self.tried[0].settings["data"]

    @property
    def title(self) -> str:
        return data_title(self.tried[0].settings)

    @cached_property
    def metric(self) -> str:
        return self.referee.ranking_metric(self.tried)

    @cached_property
    def split(self) -> str:
        return self.referee.choices.split_of(self.tried)

    @cached_property
    def contenders(self) -> list[Pool]:
        """Best first."""
        chosen = set(self.referee.contenders(self.tried))
        return [pool for pool in in_order(self.tried, self.referee) if pool in chosen]

    @cached_property
    def ranked(self) -> list[Pool]:
        """Those of them that have the score that ranks."""
        return [pool for pool in self.contenders if pool.values(self.metric, self.split)]

    @cached_property
    def shown(self) -> list[Pool]:
        """In the user's order if there is one. Else a bound is first, and methods with only older code are last."""
        current = {pool.method for pool in self.contenders}
        others = [pool for pool in in_order(self.tried, self.referee) if pool.method not in current]
        bounds = [pool for pool in others if pool.is_bound and not pool.is_outdated]
        older = [pool for pool in others if pool not in bounds]
        if self.referee.choices.methods:
            return [pool for pool in self.tried if pool in (*bounds, *self.contenders)] + older
        return bounds + self.contenders + older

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
            return wanted if self.metric in wanted else [self.metric, *wanted]
        usual = _USUAL_METRICS if self.tried[0].levels else _USUAL_MEASURED_METRICS
        return [*filter(is_scored, usual), *wanted]

    @property
    def place(self) -> str:
        """Such as "simulated discs at 0% to 10% noise"."""
        first = self.tried[0]
        words = [self.title]
        if first.levels and first.kind != "file":
            ends = dict.fromkeys([percent(first.levels[0]), percent(first.levels[-1])])
            words.append(f"at {' to '.join(ends)} noise")
        others = spelt_out(first.settings, set(by_paths(self.differs_in, first.settings)) - {"test_noise"})
        if first.levels and self.split != "test":
            others.append(f"split {self.split}")
        return " ".join([*words, f"({', '.join(others)})"] if others else words)

    def choice_notes(self) -> list[str]:
        """Which setting stands for each method that had several."""
        current = [pool for pool in self.tried if not pool.is_outdated]
        tried = Counter(pool.method for pool in current)
        chosen = []
        for pool, name in zip(self.ranked, method_names(self.ranked), strict=True):
            if tried[pool.method] > 1 and not self.is_unchosen(pool):
                words = " ".join(self._own_settings(pool, current))
                chosen.append(f"{words} for {name}, of {tried[pool.method]} settings")
        notes = []
        if chosen:
            notes.append(f"Chosen by {METRICS[self.metric].term} on validation: {'; '.join(chosen)}.")
        if any(map(self.is_unchosen, self.ranked)):
            notes.append(
                "With no validation split that they share, the order of a method's settings chooses none."
            )
        return notes

    def is_unchosen(self, pool: Pool) -> bool:
        """Whether other settings of its method are ranked too."""
        return any(other.method == pool.method and other is not pool for other in self.contenders)

    def caveats(self) -> list[str]:
        """What makes the comparison less even than it looks."""
        notes = []
        if any(pool.whole for pool in self.shown):
            seeds = ", ".join(map(str, self.shown[0].seeds))
            notes.append(
                f"Only the seeds that all methods have are averaged ({seeds}). A test also takes in any further seeds "
                "of both its methods."
            )
        sizes = Counter(pool.settings.get("data.train") for pool in self.shown)
        if len(sizes) > 1:
            ((usual, _),) = sizes.most_common(1)
            others = {pool: pool.settings.get("data.train") for pool in self.shown}
            listed = ", ".join(f"{self.names[pool]} {size}" for pool, size in others.items() if size != usual)
            notes.append(f"The numbers of training phantoms differ: {listed}, and otherwise {usual}.")
        for pool in self.shown:
            if pool.given_name and pool.settings.get("noise", 0) not in (0, "auto"):
                notes.append(f"{self.names[pool]} was trained at {percent(pool.settings['noise'])} noise.")
        return notes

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
        notes += [*seed_note(pools), *self.choice_notes(), *self.caveats(), *bound_note(pools, self.referee)]
        header = ["Method", *columns]
        return Table(f"Results on {self.place}", header, rows, notes, against=self.referee.against(pools))

    @property
    def phantoms(self) -> int:
        """Of simulated data, in the split that ranks."""
        return int(max(pool.mean("frames", self.split) or 0 for pool in self.tried))

    def _own_settings(self, pool: Pool, among: list[Pool]) -> list[str]:
        settings = [other.settings for other in among if other.method == pool.method]
        return spelt_out(pool.settings, varying(settings)) if len(settings) > 1 else []

    def _columns(self, name: str) -> dict[str, list[Cell]]:
        if name in TIMES:
            return {TIMES[name][0]: [time_cell(pool, name) for pool in self.shown]}
        if name != "score":
            return {METRICS[name].heading: self.referee.column(self.shown, name, self.split)}
        columns = {}
        # Each level, and then the total, which alone has cases to test on.
        for split in self.shown[0].splits:
            marked = self.referee.column(self.shown, name, split)
            changes: dict = {"digits": METRICS[name].digits} if split == self.split else {"is_best": False}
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
        groups = sorted(comparable(of_data), key=lambda group: _breadth(group, referee), reverse=True)
        # What one method alone was scored on says nothing new if that method has a rank already.
        ranked = {pool.method for pool in groups[0]}
        groups[1:] = [group for group in groups[1:] if len(group) > 1 or group[0].method not in ranked]
        differing = (
            varying([what_is_scored(group[0].settings) for group in groups]) if len(groups) > 1 else []
        )
        found.append([Standing(group, referee, differing) for group in groups])
    return sorted(found, key=lambda each: (not each[0].tried[0].levels, -len(each[0].tried)))


def _breadth(pools: list[Pool], referee: Referee) -> tuple[int, ...]:
    methods = {pool.method for pool in pools if not pool.is_outdated}
    first = pools[0]
    has_reference = len(methods) > 1 and any(map(referee.choices.is_reference, pools))
    return (
        has_reference,
        len(methods),
        len(first.levels),
        "subset" not in first.settings,
        len(first.runs),
        len(pools),
    )


def check_reference(main: Sequence[Standing]) -> None:
    """Refuses a method to test against that none of these ranks."""
    against = main[0].referee.choices.against if main else None
    if against is not None and not any(each.referee.reference(each.ranked) for each in main):
        raise InputError(
            f"--against: {against} is in no ranking, since it failed, is from older code, or is not the setting that "
            "validation chose. --methods can give a setting a row of its own"
        )
