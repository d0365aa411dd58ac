import csv
import io
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from eitrbf import RBFRegressor
from eitrbf.experiment.record import Record
from eitrbf.report import formats
from eitrbf.report.choices import Choices
from eitrbf.report.claims import tally, verdicts
from eitrbf.report.evidence import Evidence
from eitrbf.report.export import write_report
from eitrbf.report.latex import latex
from eitrbf.report.pooling import estimate, labels, pool_runs
from eitrbf.report.rankings import leaderboard
from eitrbf.report.referee import Referee
from eitrbf.report.table import Table
from eitrbf.report.tables import paper_table

LEVELS = [0.0, 0.02, 0.04, 0.06, 0.08, 0.1]
HOSTILE = "=1+1 <script>alert(1)</script> $x^2$ \\input{x} 50% a_b & c|d #é 日本"


def lost(run_id, name):
    raise FileNotFoundError


REFEREE = Referee(lost, Choices())


def run(mse=1e-4, slope=0.0, seed=0, levels=LEVELS, r2=(0.9, 0.8), extra=None, **choices):
    settings = {"model": "rbf", "data": "paper", "data.train": 8000, "data.shifted": [], "normalize": True}
    network = RBFRegressor(**choices).in_effect(8000, is_paper=True)
    del network["random_state"]
    settings |= network | {"noise": 0.0, "seed": seed, "test_noise": levels}
    shared = {"mse_std": 0.5, "mae": 0.01, "mae_std": 0.02, "constant_mse": 1e-3, "constant_mae": 0.02}
    scores = [
        {"split": split, "test_noise": level, "mse": mse * (1 + slope * level), "r2": value} | shared
        for split, value in zip(("train", "test"), r2, strict=True)
        for level in levels
    ]
    return Record(
        settings | (extra or {}), "code", scores, run_id=f"{seed}{choices}", presets={"custom": "command"}
    )


def test_seeds_pool_into_students_interval():
    values = [1.0, 2.0, 4.0, 4.5]
    (pool,) = pool_runs(run(mse, seed=seed) for seed, mse in enumerate(values))
    found = estimate(pool.values("mse", level=0.0))
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    figure = paper_table([pool], "mse", REFEREE).rows[0][1]
    assert (figure.text, figure.interval) == ("2.88 ± 0.500", "[±2.63]")


def test_other_settings_are_never_pooled_and_are_named():
    pools = pool_runs([run(), run(b=2, lam=1e-7), run(extra={"data.train": 100}), run(extra={"subset": 5})])
    assert sorted(labels(pools)) == [
        "rbf-tikhonov b=1 data.train=100",
        "rbf-tikhonov b=1 data.train=8000",
        "rbf-tikhonov b=1 data.train=8000 subset=5",
        "rbf-tikhonov b=2 data.train=8000",
    ]


def test_only_the_newest_code_and_repeat_count():
    old, repeat = replace(run(9.0, seed=1), code="old"), replace(run(2.0), requested=2)
    (pool,) = pool_runs([repeat, replace(run(1.0), requested=1), old])
    assert pool.values("mse", level=0.0) == {0: 2.0}


def test_missing_failed_and_unconverged_cells_say_so():
    failed = replace(run(reg="lasso"), scores=[], error="boom")
    pools = pool_runs([run(reg="none", levels=[0.0]), replace(run(), converged=False), failed])
    table = paper_table(pools, "mse", REFEREE, expect_all=True)
    assert table.header[1:4] == ["rbf-none", "rbf-tikhonov (not converged)", "rbf-lasso"]
    assert [cell if isinstance(cell, str) else "" for cell in table.rows[1]] == [
        "2%",
        "missing",
        "",
        "failed",
        "missing",
        "missing",
    ]


def test_only_rows_with_the_same_phantoms_are_ranked_together():
    few = {"subset": 40}
    records = [run(453e-6, reg="augment"), run(9e-4, reg="lasso"), run(446e-6, extra=few | {"model": "tv"})]
    records += [run(412e-6, reg="augment", extra=few), run(1e-6, reg="none", seed=1)]
    rows = {(row[0], row[1]): row[2] for row in leaderboard(pool_runs(records), REFEREE).rows}
    assert {
        (name.split()[0].removeprefix("rbf-"), test.removeprefix("data=paper ")): rank
        for (name, test), rank in rows.items()
    } == {
        ("augment", "seed=[0]"): "1",
        ("lasso", "seed=[0]"): "2",
        ("augment", "subset=40 seed=[0]"): "1",
        ("tv", "subset=40 seed=[0]"): "2",
        ("none", "seed=[1]"): "1",
    }


def test_a_leaderboard_has_one_unit():
    table = leaderboard(pool_runs([run(2e-4), run(3.0, extra={"normalize": False})]), REFEREE)
    assert sorted(row[3].estimate.mean for row in table.rows) == pytest.approx([2e-4, 3.0])


def test_rows_from_older_code_are_marked_and_not_ranked():
    buggy = replace(run(1e-6, k=5, extra={"model": "mine"}), code="old")
    records = [buggy, replace(run(2e-4, k=6, extra={"model": "mine"}), requested=1), run(1e-4)]
    names = [row[0] for row in leaderboard(pool_runs(records), REFEREE).rows]
    assert names == ["rbf-tikhonov k=1000", "mine k=6 lam=auto", "mine k=5 lam=auto (older code)"]


def verdict_on(statement, records):
    return next(each for each in verdicts(Evidence(pool_runs(records))) if statement in each.claim.statement)


def test_verdicts_follow_the_numbers():
    def five(augment, seed=0):
        return [
            run(augment if reg == "augment" else 1e-4, seed=seed, reg=reg)
            for reg in ("none", "tikhonov", "lasso", "enet", "augment")
        ]

    cases = [five(5e-5), five(2e-4), five(9.8e-5), five(5e-5) + five(1e-4, seed=1), five(5e-5)[1:]]
    found = [verdict_on("augmented", records).verdict for records in cases]
    assert found == ["reproduced", "not reproduced", "unclear", "unclear", "unclear"]
    assert tally(verdicts(Evidence(pool_runs(cases[0])))) == (
        "The paper's 8 claims: 1 reproduced, 1 not reproduced, 6 without the runs to judge."
    )
    for scores, expected in [((0.5, 0.8, 0.6), "reproduced"), ((0.5, 0.7, 0.8), "not reproduced")]:
        curve = [run(reg="none", k=k, r2=(0.9, r2)) for k, r2 in zip((50, 300, 2000), scores, strict=True)]
        assert verdict_on("picks", curve).verdict == expected


def test_variable_width_must_work_at_its_own_noise_to_fail_at_another():
    def widths(own_error, slope):
        shared = {"levels": [0.04, 0.06], "extra": {"noise": 0.04}, "lam": "auto"}
        fixed = [run(4e-4, reg=reg, **shared) for reg in ("none", "tikhonov")]
        return fixed + [
            run(own_error, slope, reg=reg, width="variable", **shared) for reg in ("none", "tikhonov")
        ]

    assert verdict_on("fails across", widths(1e-3, 0)).verdict == "not reproduced"
    assert verdict_on("fails across", widths(4e-4, 0)).verdict == "not reproduced"
    assert verdict_on("fails across", widths(4e-4 / 5, 100)).verdict == "reproduced"


def test_the_scale_at_which_the_widths_score_alike_is_reported():
    records = [
        run(reg=reg, lam="auto", r2=(0.9, r2), levels=[noise], extra={"noise": noise}, **width)
        for width, r2 in [
            ({}, 0.8),
            *(({"width": "variable", "b": b}, r2) for b, r2 in {1: 0.2, 4: 0.67, 16: 0.79}.items()),
        ]
        for reg in ("none", "tikhonov")
        for noise in (0.0, 0.04)
    ]
    found = verdict_on("score alike", records)
    assert found.verdict == "not reproduced"
    assert "scaled by b = 16" in found.findings[-1].text


def test_robustness_by_being_constant_is_called_so():
    records = [run(slope=50, reg="none"), run(slope=20), run(9e-4, reg="lasso"), run(1e-4, reg="enet")]
    found = verdict_on("robust", records)
    remarks = [finding.text for finding in found.findings if "near that predictor" in finding.text]
    assert found.verdict == "reproduced"
    assert [remark.split()[0] for remark in remarks] == ["rbf-lasso"]


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")))
def test_any_text_stays_in_its_cell(text):
    table = Table("title", ["a", "b"], [[text, "next"]])
    (cell, following) = list(csv.reader(io.StringIO(formats.table_csv(table), newline="")))[1]
    assert cell in (text, f"'{text}")
    assert following == "next"
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
    assert formats.markdown(table).replace("\\\\", "").replace("\\|", "").count("|") == 9
    lines = [line for line in latex(table).splitlines() if line.startswith("{")]
    assert {line.replace(r"\&", "").count("&") for line in lines} == {1}


@pytest.fixture(scope="module")
def hostile_report(tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    records = [run(k=k, seed=seed, extra={"model": HOSTILE}) for k in range(1, 41) for seed in (0, 1)] + [
        run()
    ]
    write_report(
        [
            replace(
                each,
                name=HOSTILE,
                given_name=HOSTILE * (each.settings["k"] % 2),
                tags={"note": HOSTILE},
                presets={HOSTILE: HOSTILE},
            )
            for each in records
        ],
        lost,
        out,
    )
    return out


def test_users_text_stays_text_in_html_and_csv(hostile_report):
    page = (hostile_report / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    with (hostile_report / "results.csv").open(encoding="utf-8") as file:
        row = next(csv.DictReader(file))
    assert row["name"] == row["model"] == row["tags.note"] == f"'{HOSTILE}"


@pytest.mark.latex
def test_the_latex_compiles_and_fits_a_column(hostile_report):
    document = r"\documentclass[twocolumn]{article}\usepackage{graphicx}\begin{document}\input{section}\end{document}"
    (hostile_report / "main.tex").write_text(document)
    for file in ("tables.tex", "main.tex"):
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", file]
        done = subprocess.run(
            command, cwd=hostile_report, capture_output=True, text=True, errors="replace", check=False
        )
        assert done.returncode == 0, done.stdout
        assert "too large" not in done.stdout
        assert "Overfull" not in done.stdout or file == "main.tex"
    assert not any("tiny" in path.read_text() for path in hostile_report.glob("*.tex"))
