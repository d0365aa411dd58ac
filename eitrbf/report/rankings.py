"""The tables that put the best method first. They rank only what was scored on the same frames."""

from collections.abc import Callable

from eitrbf.experiment.record import setting_text
from eitrbf.report.labels import varying
from eitrbf.report.pooling import BySeed, Pool, estimate, grouped
from eitrbf.report.table import Cell, Figure, Table, cell, interval_note, row_names

_MERITS = (
    "dice",
    "relative_error",
    "amplitude",
    "position_error",
    "resolution",
    "shape_deformation",
    "ringing",
)
_MILLION = 1e6


def leaderboard(pools: list[Pool]) -> Table:
    splits = [
        name for name in dict.fromkeys(name for pool in pools for name in pool.splits) if name != "train"
    ]
    # One unit for the whole table.
    are_small = all(pool.kind == "simulated" and pool.settings["normalize"] for pool in pools)

    def cells(pool: Pool) -> list[Cell]:
        errors = [_scaled(pool.values("mse", split), _MILLION if are_small else 1) for split in splits]
        times = [pool.fact("time/fit"), _scaled(pool.fact("time/frame"), 1e3)]
        return [cell(pool, values) for values in (*errors, *times)]

    notes = ["MSE of normalised images is in millionths."] if are_small else []
    header = [*splits, "Fit (s)", "Frame (ms)"]
    return _ranked(pools, "MSE on each test set, averaged over test noise", header, cells, notes)


def merit_table(pools: list[Pool]) -> Table:
    return _ranked(
        pools,
        "Figures of merit on test, averaged over test noise",
        list(map(_heading, _MERITS)),
        lambda pool: [cell(pool, pool.values(metric)) for metric in _MERITS],
        ["The last five are GREIT's figures, on phantoms with one inclusion."],
    )


def measured_tables(pools: list[Pool]) -> list[Table]:
    """For pools that share their measured frames: the methods' overall scores, then each metric by case."""
    first = next((pool for pool in pools if pool.splits), None)
    if first is None:
        return []
    metrics = [name for name in first.runs[0].scores[-1] if name not in ("split", "test_noise")]
    notes = [f"The frames are those of data.path={first.settings['data.path']}."]
    if first.is_format_1 and "position_distance" in metrics:
        notes.append("Release 0.1.0 kept the worst object's position distance, not the mean.")

    def table(what: str, columns: dict[str, tuple[str, str]]) -> Table:
        def cells(pool: Pool) -> list[Cell]:
            found = [estimate(pool.values(metric, split)) for metric, split in columns.values()]
            return [Figure(each, digits=4) if each else "" if pool.runs else "failed" for each in found]

        return _ranked(pools, f"{what} on {first.settings['data']}", list(columns), cells, notes)

    by_case = [
        table(_heading(metric), {split.removeprefix("case_"): (metric, split) for split in first.splits})
        for metric in metrics
    ]
    if len(metrics) == 1:
        return by_case
    means = {_heading(metric): (metric, first.splits[-1]) for metric in metrics}
    return [table("Mean scores", means), *by_case]


def _ranked(
    pools: list[Pool], title: str, header: list[str], cells: Callable[[Pool], list[Cell]], notes: list[str]
) -> Table:
    """Where tests differ, each has its own ranks. A pool from older code gets none, and comes last."""
    groups = sorted(grouped(pools, lambda pool: pool.test), key=len, reverse=True)
    differing = varying([group[0].test for group in groups]) if len(groups) > 1 else []
    names = row_names(pools, without=differing)
    rows = []
    for group in groups:
        test = group[0].test
        shown = dict.fromkeys(name for name in ("data", *differing) if name in test)
        scored_on = " ".join(f"{name}={setting_text(test[name])}" for name in shown)
        for rank, pool in enumerate(sorted(group, key=lambda pool: (pool.is_outdated, _loss(pool))), 1):
            about = [scored_on, str(rank) if pool.runs and not pool.is_outdated else ""]
            rows.append([names[pool], *(about if len(groups) > 1 else []), *cells(pool)])
    if len(groups) > 1:
        header = ["Scored on", "Rank", *header]
        notes = [*notes, "Only rows that were scored on the same phantoms and noise are ranked together."]
    if any(pool.is_outdated for pool in pools):
        notes = [*notes, "Rows from older code come last, unranked."]
    return Table(title, ["Method", *header], rows, [*notes, *interval_note(pools)])


def _loss(pool: Pool) -> float:
    """The pool's place by the first of these metrics that it has."""
    split = "test" if pool.levels or not pool.splits else pool.splits[-1]
    for metric, sign in (("mse", 1), ("score", -1), ("dice", -1), ("misfit", 1)):
        if found := estimate(pool.values(metric, split)):
            return sign * found.mean
    return float("inf")


def _heading(metric: str) -> str:
    return metric.replace("_", " ").capitalize()


def _scaled(values: BySeed, factor: float) -> BySeed:
    return {seed: value * factor for seed, value in values.items()}
