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
from eitrbf.report.choices import Choices
from eitrbf.report.claims import Verdict, tally, verdicts
from eitrbf.report.curves import STYLE
from eitrbf.report.evidence import Evidence
from eitrbf.report.glossary import METHODS, METRICS
from eitrbf.report.grids import check_picks
from eitrbf.report.latex import latex
from eitrbf.report.manuscript import manuscript
from eitrbf.report.pooling import Pool, pool_runs
from eitrbf.report.referee import Fetch, Referee
from eitrbf.report.results import results_csv
from eitrbf.report.sections import Section, answer_section, file_name, numbered, preset_sections
from eitrbf.report.standings import check_reference, standings
from eitrbf.report.table import Table

_FORMATS = {"csv": formats.table_csv, "md": formats.markdown, "tex": latex}
_OWN_NAMES = ("results", "tables", "section", "table1", "table2", "comparison", "leaderboard", "claims")
_LEAST_PAPER_NETWORKS = 4  # Of its five, to make its tables of those alone.


def write_report(
    records: Sequence[Record],
    fetch: Fetch,
    out: Path,
    experiment: str | None = None,
    choices: Choices | None = None,
) -> int:
    """Gives the number of finished runs that it holds."""
    choices = choices or Choices()
    pools = choices.selected(pool_runs(records))
    referee = Referee(fetch, choices)
    choices.check(pools)
    by_data = standings(pools, referee)
    main = [of_data[0] for of_data in by_data]
    check_reference(main)
    check_picks(main, referee)
    counted = {run.run_id for pool in pools for run in (*pool.runs, *pool.failures)}
    if choices.methods:
        records = [record for record in records if record.run_id in counted]
    # First, so that a folder that cannot be written is found before the figures are drawn.
    _write(out / "results.csv", results_csv(records))

    evidence = Evidence(pools)
    claims = verdicts(evidence)
    ranked: dict[str, Table] = {}
    answers = []
    parts = []
    with matplotlib.rc_context(STYLE):
        for of_data in by_data:
            names = []
            for standing in of_data:
                names.append(numbered(file_name(standing.data), [*ranked, *_OWN_NAMES]))
                ranked[names[-1]] = replace(standing.table(), name=names[-1])
            answers.append(answer_section(names[0], of_data))
            parts.append((of_data[0], ranked[names[0]], answers[-1].pictures))
        sections = preset_sections(pools, referee, experiment, main)
    by_noise = _tables([pool for pool in pools if pool.levels], referee)
    _write_tables(ranked | by_noise | {"claims": _claims_table(claims)}, out)
    _write_pictures([*answers, *sections], out)
    _write(out / "section.tex", manuscript(parts))

    templates = jinja2.Environment(loader=jinja2.PackageLoader("eitrbf.report", "."), autoescape=True)
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    methods = {pool.method[1]: pool.given_name for pool in pools if pool.method[1] in METHODS}
    metrics = {name for pool in pools for run in pool.runs[:1] for row in run.scores for name in row}
    page = templates.get_template("report.html.jinja").render(
        answers=answers,
        sections=sections,
        paper_title=paper.TITLE,
        claims=claims,
        tally=tally(claims),
        departures=evidence.departures,
        methods={given or name: METHODS[name] for name, given in methods.items()},
        metrics=[metric for name, metric in METRICS.items() if name in metrics],
        runs=[record for record in records if record.run_id in counted],
        superseded=len(records) - len(counted),
        outdated=sum(len(pool.runs) for pool in pools if pool.is_outdated),
        version=version("eitrbf"),
    )
    _write(out / "report.html", page)
    return sum(record.error is None for record in records)


def _write_tables(exported: dict[str, Table], out: Path) -> None:
    for name, table in exported.items():
        for ending, render in _FORMATS.items():
            _write(out / f"{name}.{ending}", render(replace(table, name=name)))
    inputs = "".join(f"\\input{{{name}.tex}}\n" for name in exported)
    document = f"\\documentclass[twocolumn]{{article}}\n\\begin{{document}}\n{inputs}\\end{{document}}\n"
    _write(out / "tables.tex", document)


def _write_pictures(sections: list[Section], out: Path) -> None:
    for picture in (picture for section in sections for picture in section.pictures):
        _write(out / "figures" / f"{picture.name}.png", picture.png)
        if picture.pdf:
            _write(out / "figures" / f"{picture.name}.pdf", picture.pdf)


def _tables(pools: list[Pool], referee: Referee) -> dict[str, Table]:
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
    if len(usual) >= _LEAST_PAPER_NETWORKS:
        chosen = [pool for pool in pools if pool in usual.values()]
    else:
        chosen = preset or custom or pools
    return {
        "table1": tables.paper_table(chosen, "mse", referee, expect_all=chosen == preset),
        "table2": tables.paper_table(chosen, "mae", referee, expect_all=chosen == preset),
        "comparison": tables.comparison(pools, referee),
        "leaderboard": rankings.leaderboard(board or custom or chosen, referee),
    }


def _claims_table(claims: list[Verdict]) -> Table:
    rows: list = [
        [each.claim.statement, each.tuning, each.verdict if each.findings else f"{each.verdict} (no runs)"]
        for each in claims
    ]
    return Table(
        "The paper's claims", ["Claim", "Judged with", "Verdict"], rows, [f"The paper is: {paper.TITLE}."]
    )


def _write(path: Path, content: str | bytes) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
