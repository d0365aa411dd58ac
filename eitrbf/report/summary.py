"""What a sweep prints when it ends."""

from collections.abc import Sequence
from dataclasses import replace

from eitrbf.experiment.record import Record
from eitrbf.report.formats import plain_text
from eitrbf.report.pooling import Pool, grouped, labels, pool_runs
from eitrbf.report.rankings import measured_tables
from eitrbf.report.table import Cell, Table
from eitrbf.report.tables import comparison

_MOST_ROWS = 120


def _narrowed(table: Table) -> Table:
    """With intervals in one column only, so that it fits a terminal."""
    main = table.header.index("Constant") - 1
    rows: list[list[Cell]] = [
        [cell if isinstance(cell, str) or column == main else cell.text for column, cell in enumerate(row)]
        for row in table.rows
    ]
    return replace(table, rows=rows)


def _learnt_nothing(pool: Pool) -> bool:
    errors, constants = (pool.values(metric, level=pool.levels[0]) for metric in ("mse", "constant_mse"))
    return "reg" in pool.settings and bool(errors) and sum(errors.values()) > 0.99 * sum(constants.values())


def sweep_summary(records: Sequence[Record]) -> str:
    pools = pool_runs(records)
    simulated = [pool for pool in pools if pool.levels]
    tables = []
    # Presets score at different noise levels, and one table of them all would be mostly gaps.
    for alike in grouped(simulated, lambda pool: [pool.kind, pool.levels]):
        table = _narrowed(comparison(alike))
        if len(table.rows) > _MOST_ROWS:
            table.notes.append(
                f"{len(table.rows) - _MOST_ROWS} more rows are in what `eitrbf export` writes."
            )
        tables.append(replace(table, rows=table.rows[:_MOST_ROWS]))
    if idle := [
        name for name, pool in zip(labels(simulated), simulated, strict=True) if _learnt_nothing(pool)
    ]:
        advice = "Try lam=auto, another b, or more data."
        tables[-1].notes.append(f"No better than the constant predictor: {'; '.join(idle[:10])}. {advice}")
    for alike in grouped([pool for pool in pools if not pool.levels], lambda pool: pool.test):
        tables += measured_tables(alike)[:1]
    failures = [
        f"FAILED {record.name}: {record.error}"
        + (f" (traceback.txt of run {record.run_id})" if record.run_id else "")
        for record in records
        if record.error
    ]
    unscored = [
        f"{record.name} has no truths to score against. Its images are artifacts of run {record.run_id}."
        for record in records
        if not (record.error or record.scores)
    ]
    return "\n" + "\n\n".join(filter(None, [*map(plain_text, tables), "\n".join([*unscored, *failures])]))
