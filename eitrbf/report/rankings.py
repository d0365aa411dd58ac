"""The tables of every setting, with the best method first. They rank only what was scored on the same frames."""

from collections.abc import Mapping, Sequence

from eitrbf.experiment.record import setting_text
from eitrbf.report.bounds import bound_note
from eitrbf.report.glossary import METRICS, TIMES, data_title
from eitrbf.report.labels import by_paths, varying
from eitrbf.report.pooling import Estimate, Pool, grouped
from eitrbf.report.referee import Referee, loss
from eitrbf.report.table import Cell, Figure, Table, row_names, seed_note, time_cell
from eitrbf.report.tables import choice_note, mixed_note

_GREIT = ("amplitude", "position_error", "resolution", "shape_deformation", "ringing")
_LUNGS = ("lost_found", "lost_invented", "side_error")
_LIKENESS = (
    "predicted_mse",
    "mae",
    "r2",
    "ssim",
    "psnr",
    "correlation",
    "dynamic_range",
    "dice",
    "relative_error",
)


def leaderboard(pools: list[Pool], referee: Referee) -> Table:
    metric = referee.ranking_metric(pools)
    splits = dict.fromkeys(name for pool in pools for name in pool.splits if name != "train")
    held = {(pool.settings["data"], split) for pool in pools for split in pool.splits}
    columns: dict[str, list[Cell]] = {}
    for split in splits:
        cells = zip(pools, referee.column(pools, metric, split), strict=True)
        # A split that a data set does not have is not missing from its rows.
        columns[split] = [
            cell if (pool.settings["data"], split) in held or not pool.runs else "" for pool, cell in cells
        ]
    columns |= {heading: [time_cell(pool, name) for pool in pools] for name, (heading, *_) in TIMES.items()}
    title = f"{METRICS[metric].heading} on each split, averaged over test noise"
    return _ranked(pools, title, columns, referee)


def merit_tables(pools: list[Pool], referee: Referee) -> list[Table]:
    tables = []
    groups = {"Further metrics": _LIKENESS, "GREIT's figures for one inclusion": _GREIT, "The lungs": _LUNGS}
    for title, metrics in groups.items():
        scored = [name for name in metrics if any(pool.values(name) for pool in pools)]
        columns = {METRICS[name].heading: referee.column(pools, name, "test") for name in scored}
        if columns:
            tables.append(_ranked(pools, f"{title}, on test and averaged over test noise", columns, referee))
    return tables


def case_tables(pools: list[Pool], referee: Referee) -> list[Table]:
    """For pools that share their measured frames: each metric by case, or by level."""
    first = next((pool for pool in pools if pool.splits), None)
    tables = []
    for metric in METRICS:
        if first is None or not first.values(metric, first.main_split):
            continue
        columns: dict[str, list[Cell]] = {}
        for split in first.splits:
            means = [pool.mean(metric, split) for pool in pools]
            columns[split.removeprefix("case_")] = [
                "" if mean is None else Figure(Estimate(mean)) for mean in means
            ]
        title = f"{METRICS[metric].heading} on {data_title(first.settings)}"
        tables.append(_ranked(pools, title, columns, referee))
    return tables


def in_order(pools: Sequence[Pool], referee: Referee) -> list[Pool]:
    """For pools that share their test. A bound comes first, a method where its contender does, and older code last."""
    metric = referee.ranking_metric(pools)
    split = referee.choices.split_of(pools)
    contenders = referee.contenders(pools)
    standing_for = {pool.method: pool for pool in contenders}

    def place(pool: Pool) -> tuple:
        head = pool if pool in contenders or pool.is_outdated else standing_for.get(pool.method, pool)
        on_test = loss(head, metric, split)
        return (
            not pool.runs,
            pool.is_outdated,
            not pool.is_bound,
            on_test,
            pool.method,
            loss(pool, metric, "validation"),
        )

    return sorted(pools, key=place)


def _ranked(pools: list[Pool], title: str, columns: Mapping[str, list[Cell]], referee: Referee) -> Table:
    """Where tests differ, each has its own ranks. The user's order of the methods, if there is one, is kept."""
    cells = {pool: [column[row] for column in columns.values()] for row, pool in enumerate(pools)}
    groups = sorted(grouped(pools, lambda pool: pool.test), key=len, reverse=True)
    differing = varying([group[0].test for group in groups]) if len(groups) > 1 else []
    names = row_names(
        pools, without=[*differing, *(name for pool in pools for name in by_paths(differing, pool.settings))]
    )
    rows = []
    for group in groups:
        test = group[0].settings | group[0].test
        shown = dict.fromkeys(
            by_paths([name for name in ("data", *differing) if name in group[0].test], test)
        )
        scored_on = " ".join(f"{name}={setting_text(test[name])}" for name in shown)
        ordered = in_order(group, referee)
        contenders = set(referee.contenders(group))
        ranks = {pool: str(rank) for rank, pool in enumerate(filter(contenders.__contains__, ordered), 1)}
        for pool in group if referee.choices.methods else ordered:
            about = [scored_on, ranks.get(pool, "")] if len(groups) > 1 else []
            rows.append([names[pool], *about, *cells[pool]])
    header = list(columns)
    notes = [*seed_note(pools), *choice_note(pools), *mixed_note(pools), *bound_note(pools, referee)]
    if len(groups) > 1:
        header = ["Scored on", "Rank", *header]
    if any(pool.is_outdated for pool in pools):
        notes.append("Rows from older code come last, unranked.")
    naming = 2 if len(groups) > 1 else 1
    return Table(
        title, ["Method", *header], rows, notes, against=referee.against(pools), naming_columns=naming
    )
