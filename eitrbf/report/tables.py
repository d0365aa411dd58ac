"""The tables of errors by test noise."""

from collections.abc import Sequence

from eitrbf.experiment.record import setting_text
from eitrbf.report import paper
from eitrbf.report.labels import label, setting_order, varying
from eitrbf.report.pooling import Pool, estimate
from eitrbf.report.table import Cell, Table, annotated, cell, interval_note, number, row_names

_MOST_COLUMNS = 6
_METRIC_NAMES = {"mse": "Mean squared error", "mae": "Mean absolute error"}


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def all_levels(pools: Sequence[Pool]) -> list[float]:
    return sorted({level for pool in pools for level in pool.levels})


def one_for_each_method(pools: Sequence[Pool]) -> bool:
    """Whether these are some of the paper's five columns."""
    regs = {pool.settings["reg"] for pool in pools if paper.is_paper_network(pool.settings)}
    return len(regs) == len(pools)


def _data_note(pools: list[Pool]) -> str:
    described = []
    for settings in (pool.settings for pool in pools):
        names = [name for name in paper.departures(settings) if name.startswith("data.")]
        described.append(
            " ".join(f"{name}={setting_text(settings[name])}" for name in ["data", *sorted(names)])
        )
    return f"Data: {'; '.join(dict.fromkeys(described))}."


def paper_table(pools: list[Pool], metric: str, *, expect_all: bool = False) -> Table:
    """Table 1 or 2: test noise down, methods across. With `expect_all`, an absent method gets a column too."""
    levels = all_levels(pools)
    names = list(row_names(pools).values())
    notes = []
    columns: dict[str, list[Cell]] = {}
    if one_for_each_method(pools):
        differing = {
            name for pool in pools for name in paper.departures(pool.settings) if not name.startswith("data.")
        }
        shown = {"k", "lam", *differing, *varying([pool.settings for pool in pools])} - {"data"}
        each = [label(pool.settings, sorted(shown, key=setting_order)) for pool in pools]
        notes.append(f"Settings: {'; '.join(each)}. {_data_note(pools)}")
        if expect_all:
            columns = {name: ["missing"] * (len(levels) + 1) for name in paper.NAMES.values()}
    for name, pool in zip(names, pools, strict=True):
        figures = [
            cell(pool, pool.values(metric, level=p), pool.values(f"{metric}_std", level=p)) for p in levels
        ]
        figures.append(cell(pool, pool.values(f"constant_{metric}")))
        if notes:
            plain = paper.NAMES[pool.settings["reg"]]
            name = annotated(plain, pool, pools)
            columns = {name if known == plain else known: cells for known, cells in columns.items()}
        columns[name] = figures
    first = [*map(percent, levels), "Constant predictor"]
    rows: list[list[Cell]] = [list(row) for row in zip(first, *columns.values(), strict=True)]
    notes = [
        "± is the standard deviation over all elements of all test images.",
        *interval_note(pools),
        *notes,
    ]
    table = Table(f"{_METRIC_NAMES[metric]} on the test set", ["Noise", *columns], rows, notes)
    return table if len(columns) <= _MOST_COLUMNS else table.transposed()


def beside_paper(pools: list[Pool], metric: str) -> Table:
    """For pools that are `one_for_each_method`."""
    rows: list[list[Cell]] = []
    for level in paper.LEVELS:
        rows.append([percent(level)])
        for pool in pools:
            ours = estimate(pool.values(metric, level=level))
            theirs = paper.published(metric, pool.settings["reg"], level)
            rows[-1].append(f"{number(ours.mean) if ours else cell(pool, {})} / {theirs:g}")
    differing = sorted({name for pool in pools for name in paper.departures(pool.settings)})
    notes = [f"These runs differ from the paper's in {', '.join(differing)}."] if differing else []
    header = ["Noise", *(annotated(paper.NAMES[pool.settings["reg"]], pool, []) for pool in pools)]
    return Table(f"{_METRIC_NAMES[metric]}: ours / the paper's", header, rows, notes)


def comparison(pools: list[Pool], split: str = "test") -> Table:
    """A row for each pool, with its MSE at each noise level."""
    levels = all_levels(pools)
    columns: dict[str, float | None] = {percent(level): level for level in levels}
    if len(levels) > 1:
        columns["Mean"] = None
    rows = [
        [
            name,
            *(cell(pool, pool.values("mse", split, level)) for level in columns.values()),
            cell(pool, pool.values("constant_mse", split)),
            cell(pool, pool.values("r2", split, pool.levels[0])),
        ]
        for pool, name in row_names(pools).items()
    ]
    header = ["Method", *columns, "Constant", "R²"]
    note = "Constant is the error of answering with the mean training image. R² is at the lowest noise."
    data = {pool.settings["data"] for pool in pools}
    of_data = f" of {data.pop()}" if len(data) == 1 and pools[0].kind != "simulated" else ""
    return Table(f"MSE on {split}{of_data}, by test noise", header, rows, [note, *interval_note(pools)])
