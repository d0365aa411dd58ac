"""The tables of errors by test noise."""

from collections.abc import Sequence
from statistics import median

from eitrbf.experiment.record import setting_text
from eitrbf.report import paper
from eitrbf.report.bounds import bound_note
from eitrbf.report.glossary import METRICS
from eitrbf.report.labels import label, varying
from eitrbf.report.pooling import Pool, grouped, method_names
from eitrbf.report.referee import MOST_TESTED, Referee
from eitrbf.report.table import Cell, Table, annotated, cell, number, percent, row_names, seed_note

_MOST_COLUMNS = 6


def all_levels(pools: Sequence[Pool]) -> list[float]:
    return sorted({level for pool in pools for level in pool.levels})


def one_for_each_method(pools: Sequence[Pool]) -> bool:
    """Whether these are some of the paper's five columns."""
    regs = {pool.settings["reg"] for pool in pools if paper.is_paper_network(pool.settings)}
    return len(regs) == len(pools)


def has_rival_settings(pools: Sequence[Pool]) -> bool:
    """Whether validation has chosen between settings of one method."""
    validated = [pool for pool in pools if "validation" in pool.splits]
    return any(len(group) > 1 for group in grouped(validated, lambda pool: [pool.method, pool.test]))


def choice_note(pools: Sequence[Pool]) -> list[str]:
    if not has_rival_settings(pools):
        return []
    is_wide = any(len(rivals) > MOST_TESTED for rivals in grouped(pools, lambda pool: pool.test))
    what = "can count as the best, or is tested" if is_wide else "can count as the best"
    return [f"Of a method's settings, only the one that is best on validation {what}."]


def mixed_note(pools: Sequence[Pool]) -> list[str]:
    if len(grouped(pools, lambda pool: pool.test)) < 2:
        return []
    return ["Only rows that were scored on the same phantoms and noise are compared with each other."]


def _data_note(pools: list[Pool]) -> str:
    described = []
    for settings in (pool.settings for pool in pools):
        names = [name for name in paper.departures(settings) if name.startswith("data.")]
        described.append(
            " ".join(f"{name}={setting_text(settings[name])}" for name in ["data", *sorted(names)])
        )
    return f"Data: {'; '.join(dict.fromkeys(described))}."


def paper_table(pools: list[Pool], metric: str, referee: Referee, *, expect_all: bool = False) -> Table:
    """Table 1 or 2: test noise down, methods across. With `expect_all`, an absent method gets a column too."""
    levels = all_levels(pools)
    by_level = [referee.column(pools, metric, "test", level, spread=True) for level in levels]
    by_level.append([cell(pool, pool.values(f"constant_{metric}")) for pool in pools])
    names = list(row_names(pools).values())
    notes = ["± is the standard deviation over all elements of all test images.", *seed_note(pools)]
    absent = []
    if one_for_each_method(pools):
        names = [annotated(name, pool, pools) for name, pool in zip(method_names(pools), pools, strict=True)]
        differing = {
            name for pool in pools for name in paper.departures(pool.settings) if not name.startswith("data.")
        }
        shown = {"k", "lam", *differing, *varying([pool.settings for pool in pools])} - {"data"}
        each = [label(pool.settings, list(shown)) for pool in pools]
        notes.append(f"Settings: {'; '.join(each)}. {_data_note(pools)}")
        if expect_all:
            present = {pool.settings["reg"] for pool in pools}
            absent = [name for reg, name in paper.NAMES.items() if reg not in present]
    first = [*map(percent, levels), "Constant predictor"]
    rows = [[name, *cells, *("missing" for _ in absent)] for name, cells in zip(first, by_level, strict=True)]
    title = f"{METRICS[metric].heading} on test, by test noise"
    header = ["Noise", *names, *absent]
    table = Table(
        title, header, rows, [*notes, *choice_note(pools), *mixed_note(pools)], against=referee.against(pools)
    )
    return table if len(names) <= _MOST_COLUMNS else table.transposed()


def beside_paper(pools: list[Pool], metric: str) -> Table:
    """For pools that are `one_for_each_method`."""
    rows: list[list[Cell]] = []
    for level in paper.LEVELS:
        rows.append([percent(level)])
        for pool in pools:
            ours = pool.mean(metric, level=level)
            theirs = paper.published(metric, pool.settings["reg"], level)
            rows[-1].append(f"{cell(pool, {}) if ours is None else number(ours)} / {theirs:g}")
    differing = sorted({name for pool in pools for name in paper.departures(pool.settings)})
    notes = [f"These runs differ from the paper's in {', '.join(differing)}."] if differing else []
    names = [annotated(name, pool, []) for name, pool in zip(method_names(pools), pools, strict=True)]
    return Table(f"{METRICS[metric].heading}: ours / the paper's", ["Noise", *names], rows, notes)


def comparison(pools: list[Pool], referee: Referee, split: str = "test") -> Table:
    """A row for each pool, with the metric that ranks them at each noise level."""
    metric = referee.ranking_metric(pools)
    levels = all_levels(pools)
    columns: dict[str, list[Cell]] = {}
    notes = []
    if any(pool.settings.get("lam") == "auto" for pool in pools):
        columns["λ"] = list(map(_lam_cell, pools))
        notes.append("With lam=auto, λ is chosen on held-out training frames; it is the median over seeds.")
    columns |= {percent(level): referee.column(pools, metric, split, level) for level in levels}
    if len(levels) > 1:
        columns["Mean"] = referee.column(pools, metric, split)
    if has_rival_settings(pools) and split != "validation":
        columns["Validation"] = [cell(pool, pool.values(metric, "validation")) for pool in pools]
    if metric in ("mse", "mae"):
        columns["Constant"] = [cell(pool, pool.values(f"constant_{metric}", split)) for pool in pools]
        notes.append("Constant is the error of answering with the mean training image.")
    columns["R²"] = [cell(pool, pool.values("r2", split, pool.levels[0])) for pool in pools]
    notes += ["R² is at the lowest noise.", *seed_note(pools), *choice_note(pools), *mixed_note(pools)]
    notes += bound_note(pools, referee)
    rows = [list(row) for row in zip(row_names(pools).values(), *columns.values(), strict=True)]
    data = {pool.settings["data"] for pool in pools}
    of_data = f" of data={data.pop()}" if len(data) == 1 else ""
    title = f"{METRICS[metric].heading} on {split}{of_data}, by test noise"
    return Table(title, ["Method", *columns], rows, notes, against=referee.against(pools))


def _lam_cell(pool: Pool) -> Cell:
    chosen = list(pool.fact("fit/lam").values())
    lam = median(chosen) if chosen else pool.settings.get("lam")
    return f"{lam:.2g}" if isinstance(lam, int | float) else ""
