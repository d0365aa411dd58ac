"""Everything that `eitrbf export` writes, from stored records alone."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import jinja2
import matplotlib

from eitrbf.experiment.record import NO_PRESET, Record
from eitrbf.files import replacing
from eitrbf.report import formats, paper, rankings, tables
from eitrbf.report.claims import Verdict, verdicts
from eitrbf.report.curves import STYLE
from eitrbf.report.evidence import Evidence
from eitrbf.report.grids import Fetch
from eitrbf.report.pooling import Pool, grouped, pool_runs
from eitrbf.report.results import results_csv
from eitrbf.report.sections import build_sections, file_name, numbered
from eitrbf.report.table import Table

_FORMATS = {"csv": formats.table_csv, "md": formats.markdown, "tex": formats.latex}


def write_report(records: Sequence[Record], fetch: Fetch, out: Path, experiment: str | None = None) -> None:
    # First, so that a folder that cannot be written is found before the figures are drawn.
    _write(out / "results.csv", results_csv(records))
    pools = pool_runs(records)
    evidence = Evidence(pools)
    claims = verdicts(evidence)
    exported = _tables([pool for pool in pools if pool.levels]) | {"claims": _claims_table(claims)}
    for alike in grouped([pool for pool in pools if not pool.levels], lambda pool: pool.test):
        for table in rankings.measured_tables(alike)[:1]:
            exported[numbered(file_name(alike[0].settings["data"]), [*exported, "results", "tables"])] = table
    for name, table in exported.items():
        for ending, render in _FORMATS.items():
            _write(out / f"{name}.{ending}", render(replace(table, name=name)))
    inputs = "".join(f"\\input{{{name}.tex}}\n" for name in exported)
    _write(
        out / "tables.tex", f"\\documentclass{{article}}\n\\begin{{document}}\n{inputs}\\end{{document}}\n"
    )

    with matplotlib.rc_context(STYLE):
        sections = build_sections(pools, fetch, experiment)
    for picture in (picture for section in sections for picture in section.pictures):
        _write(out / "figures" / f"{picture.name}.png", picture.png)
        if picture.pdf:
            _write(out / "figures" / f"{picture.name}.pdf", picture.pdf)

    templates = jinja2.Environment(loader=jinja2.PackageLoader("eitrbf.report", "."), autoescape=True)
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    counted = {run.run_id for pool in pools for run in (*pool.runs, *pool.failures)}
    page = templates.get_template("report.html.jinja").render(
        sections=sections,
        claims=claims,
        departures=evidence.departures,
        runs=[record for record in records if record.run_id in counted],
        superseded=len(records) - len(counted),
        outdated=sum(len(pool.runs) for pool in pools if pool.is_outdated),
        version=version("eitrbf"),
    )
    _write(out / "report.html", page)


def _tables(pools: list[Pool]) -> dict[str, Table]:
    """Tables 1 and 2 hold the paper's own settings, or else experiment=tables, the user's sweeps, or all."""
    if not pools:
        return {}
    preset, custom, board = (
        [pool for pool in pools if name in pool.commands] for name in ("tables", NO_PRESET, "leaderboard")
    )
    usual = {
        pool.settings["reg"]: pool
        for pool in sorted(pools, key=lambda pool: (len(pool.runs), not pool.settings.get("data.shifted")))
        if paper.is_paper_network(pool.settings)
        and not paper.departures(pool.settings)
        and tuple(pool.levels) == paper.LEVELS
    }
    chosen = (
        [pool for pool in pools if pool in usual.values()] if len(usual) >= 4 else preset or custom or pools
    )
    return {
        "table1": tables.paper_table(chosen, "mse", expect_all=chosen == preset),
        "table2": tables.paper_table(chosen, "mae", expect_all=chosen == preset),
        "comparison": tables.comparison(pools),
        "leaderboard": rankings.leaderboard(board or custom or chosen),
    }


def _claims_table(claims: list[Verdict]) -> Table:
    rows: list = [
        [each.claim.statement, each.tuning, each.verdict if each.findings else f"{each.verdict} (no runs)"]
        for each in claims
    ]
    return Table(
        "The paper's claims", ["Claim", "Judged with", "Verdict"], rows, ["report.html gives the numbers."]
    )


def _write(path: Path, content: str | bytes) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
