"""The tables that compare runs."""

from collections.abc import Sequence

from eitrbf.experiment.record import setting_text
from eitrbf.report import paper
from eitrbf.report.labels import label, setting_order, varying
from eitrbf.report.pooling import Pool, estimate, labels
from eitrbf.report.table import Cell, Figure, Table, annotated, cell, interval_note, number

_MOST_COLUMNS = 6
_METRIC_NAMES = {"mse": "Mean squared error", "mae": "Mean absolute error"}
_MERITS = (
    "dice",
    "relative_error",
    "amplitude",
    "position_error",
    "resolution",
    "shape_deformation",
    "ringing",
)


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def all_levels(pools: Sequence[Pool]) -> list[float]:
    return sorted({level for pool in pools for level in pool.levels})


def _names(pools: list[Pool]) -> list[str]:
    with_seeds = [pool for pool in pools if len(pool.runs) > 1][:1]
    return [annotated(name, pool, with_seeds) for name, pool in zip(labels(pools), pools, strict=True)]


def one_for_each_method(pools: Sequence[Pool]) -> bool:
    """Whether these are some of the paper's five columns."""
    regs = {pool.settings["reg"] for pool in pools if paper.is_paper_network(pool.settings)}
    return len(regs) == len(pools)


def _data_note(pools: list[Pool]) -> str:
    names = sorted(
        {name for pool in pools for name in paper.departures(pool.settings) if name.startswith("data.")}
    )
    described = [
        [f"data={pool.settings['data']}", *(f"{name}={setting_text(pool.settings[name])}" for name in names)]
        for pool in pools
    ]
    return f"Data: {'; '.join(dict.fromkeys(map(' '.join, described)))}."


def paper_table(pools: list[Pool], metric: str, *, expect_all: bool = False) -> Table:
    """Table 1 or 2: test noise down, methods across. With `expect_all`, an absent method gets a column too."""
    levels, names, notes = all_levels(pools), _names(pools), []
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
            ours, theirs = (
                estimate(pool.values(metric, level=level)),
                paper.published(metric, pool.settings["reg"], level),
            )
            rows[-1].append(f"{number(ours.mean) if ours else cell(pool, {})} / {theirs:g}")
    differing = sorted({name for pool in pools for name in paper.departures(pool.settings)})
    notes = [f"These runs differ from the paper's in {', '.join(differing)}."] * bool(differing)
    header = ["Noise", *(annotated(paper.NAMES[pool.settings["reg"]], pool, []) for pool in pools)]
    return Table(f"{_METRIC_NAMES[metric]}: ours / the paper's", header, rows, notes)


def comparison(pools: list[Pool], split: str = "test") -> Table:
    """A row for each pool, with its MSE at each noise level."""
    levels = all_levels(pools)
    several = len(levels) > 1
    rows = [
        [
            name,
            *(cell(pool, pool.values("mse", split, level)) for level in levels),
            *[cell(pool, pool.values("mse", split))] * several,
            cell(pool, pool.values("constant_mse", split)),
            cell(pool, pool.values("r2", split, pool.levels[0])),
        ]
        for name, pool in zip(_names(pools), pools, strict=True)
    ]
    header = ["Method", *map(percent, levels), *["Mean"] * several, "Constant", "R²"]
    note = "Constant is the error of answering with the mean training image. R² is at the lowest noise."
    return Table(f"MSE on {split}, by test noise", header, rows, [note, *interval_note(pools)])


def leaderboard(pools: list[Pool]) -> Table:
    splits = [
        split for split in dict.fromkeys(split for pool in pools for split in pool.splits) if split != "train"
    ]
    rows = [
        [
            name,
            *(
                cell(pool, _scaled(pool.values("mse", split), 1e6 if pool.settings["normalize"] else 1))
                for split in splits
            ),
            cell(pool, pool.fact("time/fit")),
            cell(pool, _scaled(pool.fact("time/frame"), 1e3)),
        ]
        for name, pool in _best_first(pools)
    ]
    notes = ["MSE of normalised images is in millionths."] * any(pool.settings["normalize"] for pool in pools)
    header = ["Method", *splits, "Fit (s)", "Frame (ms)"]
    return Table(
        "MSE on each test set, averaged over test noise", header, rows, [*notes, *interval_note(pools)]
    )


def merit_table(pools: list[Pool]) -> Table:
    rows = [
        [name, *(cell(pool, pool.values(metric)) for metric in _MERITS)] for name, pool in _best_first(pools)
    ]
    header = ["Method", *(metric.replace("_", " ").capitalize() for metric in _MERITS)]
    notes = ["The last five are GREIT's figures, on phantoms with one inclusion.", *interval_note(pools)]
    return Table("Figures of merit on test, averaged over test noise", header, rows, notes)


def measured_table(pool: Pool) -> Table:
    """The scores of a run on measured data: its cases down, its metrics across."""
    names = dict.fromkeys(name for run in pool.runs for row in run.scores for name in row)
    metrics = [name for name in names if name not in ("split", "test_noise")]
    rows = [
        [
            split,
            *(
                Figure(found, digits=4) if (found := estimate(pool.values(metric, split))) else ""
                for metric in metrics
            ),
        ]
        for split in pool.splits
    ]
    return Table(
        annotated(f"Scores on {pool.settings['data']}", pool, [pool]),
        ["", *metrics],
        rows,
        interval_note([pool]),
    )


def _scaled(values: dict[int, float], factor: float) -> dict[int, float]:
    return {seed: value * factor for seed, value in values.items()}


def _best_first(pools: list[Pool]) -> list[tuple[str, Pool]]:
    def error(named: tuple[str, Pool]) -> tuple:
        found = estimate(named[1].values("mse"))
        # Only errors on the same data at the same noise levels can be ranked.
        shaping = ("data", "normalize", "noise_kind", "test_noise")
        test = sorted(
            item
            for item in named[1].settings.items()
            if item[0].startswith(shaping) and item[0] != "data.train"
        )
        return str(test), found.mean if found else float("inf")

    return sorted(zip(_names(pools), pools, strict=True), key=error)
