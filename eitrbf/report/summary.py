"""What a sweep prints when it ends."""

from collections.abc import Sequence
from dataclasses import replace

from eitrbf.experiment.record import Record
from eitrbf.report.formats import plain_text
from eitrbf.report.pooling import Pool, labels, pool_runs
from eitrbf.report.table import Cell, Table
from eitrbf.report.tables import comparison, measured_table

_MOST_ROWS, _MOST_COLUMNS = 120, 9


def _narrowed(table: Table) -> Table:
    """With intervals in one column only, so that it fits a terminal."""
    main = table.header.index("Constant") - 1
    rows: list[list[Cell]] = [
        [cell if isinstance(cell, str) or column == main else cell.text for column, cell in enumerate(row)]
        for row in table.rows
    ]
    return replace(table, rows=rows)


def _first_columns(table: Table) -> Table:
    more = ["`eitrbf export` writes the other columns."] * (len(table.header) > _MOST_COLUMNS)
    return Table(
        table.title,
        table.header[:_MOST_COLUMNS],
        [row[:_MOST_COLUMNS] for row in table.rows],
        table.notes + more,
    )


def _learnt_nothing(pool: Pool) -> bool:
    errors, constants = (pool.values(metric, level=pool.levels[0]) for metric in ("mse", "constant_mse"))
    return "reg" in pool.settings and bool(errors) and sum(errors.values()) > 0.99 * sum(constants.values())


def sweep_summary(records: Sequence[Record]) -> str:
    pools = pool_runs(records)
    tables = [_first_columns(measured_table(pool)) for pool in pools if pool.splits and not pool.levels]
    simulated = [pool for pool in pools if pool.levels]
    # Presets score at different noise levels, and one table of them all would be mostly gaps.
    for levels in dict.fromkeys(tuple(pool.levels) for pool in simulated):
        table = comparison([pool for pool in simulated if tuple(pool.levels) == levels])
        table = _narrowed(table)
        hidden = len(table.rows) - _MOST_ROWS
        more = [f"{hidden} more rows are in what `eitrbf export` writes."] * (hidden > 0)
        tables.append(replace(table, rows=table.rows[:_MOST_ROWS], notes=table.notes + more))
    if idle := [
        name for name, pool in zip(labels(simulated), simulated, strict=True) if _learnt_nothing(pool)
    ]:
        advice = "Try lam=auto, another b, or more data."
        tables[-1].notes.append(f"No better than the constant predictor: {'; '.join(idle[:10])}. {advice}")
    failures = [
        f"FAILED {record.name}: {record.error}"
        + f" (traceback.txt of run {record.run_id})" * bool(record.run_id)
        for record in records
        if record.error
    ]
    unscored = [
        f"{record.name} has no truths to score against. Its images are artifacts of run {record.run_id}."
        for record in records
        if not (record.error or record.scores)
    ]
    return "\n" + "\n\n".join(filter(None, [*map(plain_text, tables), "\n".join([*unscored, *failures])]))
