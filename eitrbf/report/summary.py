"""What a sweep prints when it ends: its scores, and last the answer."""

import textwrap
from collections.abc import Sequence

from eitrbf.experiment.record import Record
from eitrbf.report.answer import answer
from eitrbf.report.choices import Choices
from eitrbf.report.claims import CLAIMS, tally, verdicts
from eitrbf.report.evidence import Evidence
from eitrbf.report.formats import TERMINAL_WIDTH, plain_text
from eitrbf.report.pooling import Pool, grouped, labels, pool_runs
from eitrbf.report.referee import Fetch, Referee
from eitrbf.report.standings import standings
from eitrbf.report.tables import comparison

_MOST_ROWS = 24  # A larger sweep gets a row for each method, and not for each setting.
_MOST_FAILURES = 5
_IDLE = 0.99  # A network with more than this share of the constant predictor's MSE has learnt nothing.


def sweep_summary(records: Sequence[Record], fetch: Fetch) -> str:
    pools = pool_runs(records)
    referee = Referee(fetch, Choices())
    simulated = [pool for pool in pools if pool.levels]
    main = [of_data[0] for of_data in standings(pools, referee)]
    is_small = len(simulated) <= _MOST_ROWS
    tables = []
    if is_small:  # One table of several data sets or noise levels would be mostly gaps.
        for alike in grouped(simulated, lambda pool: [pool.kind, pool.levels]):
            tables.append(comparison(alike, referee))
    briefly = [each for each in main if not (is_small and each.tried[0].levels)]
    tables += [each.table(with_margin=True) for each in briefly]

    paragraphs = _idle(simulated) if is_small else []  # A wide sweep is meant to pass through bad settings.
    if not is_small:
        paragraphs.append(f"`eitrbf export` writes tables of all {len(pools)} settings.")
    for each in main:
        paragraphs.append(" ".join([*answer(each), *([] if each in briefly else each.choice_notes())]))
    claims = verdicts(Evidence(pools))
    if len({each.claim for each in claims if each.findings}) > len(CLAIMS) / 2:
        paragraphs.append(tally(claims))
    paragraphs += [
        f"{record.name} has no truths to score against. Its images are artifacts of run {record.run_id}."
        for record in records
        if not (record.error or record.scores)
    ]
    wrapped = [textwrap.fill(text, TERMINAL_WIDTH, break_on_hyphens=False) for text in paragraphs]
    return "\n" + "\n\n".join([*map(plain_text, tables), *wrapped, *_failures(records)])


def _idle(pools: list[Pool]) -> list[str]:
    """Names the first of the paper's networks that learnt nothing."""

    def learnt_nothing(pool: Pool) -> bool:
        error, constant = (pool.mean(metric, level=pool.levels[0]) for metric in ("mse", "constant_mse"))
        if "reg" not in pool.settings or error is None or constant is None:
            return False
        return error > _IDLE * constant

    idle = [name for name, pool in zip(labels(pools), pools, strict=True) if learnt_nothing(pool)]
    if not idle:
        return []
    others = f" and {len(idle) - 1} more" if len(idle) > 1 else ""
    return [
        f"No better than the constant predictor: {idle[0]}{others}. Try lam=auto, another b, or more data."
    ]


def _failures(records: Sequence[Record]) -> list[str]:
    failed = [record for record in records if record.error]
    lines = []
    for record in failed[:_MOST_FAILURES]:
        where = f" (traceback.txt of run {record.run_id})" if record.run_id else ""
        lines.append(f"FAILED {record.name}: {record.error}{where}")
    if len(failed) > _MOST_FAILURES:
        lines.append(f"{len(failed) - _MOST_FAILURES} more failed, as the lines above the tables say.")
    return ["\n".join(lines)] if lines else []
