"""Rankings, paired tests, and what the user may choose of an export."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from eitrbf import load_model, load_results, simulate
from eitrbf.experiment import phantom_scores
from eitrbf.experiment.record import Record
from eitrbf.report import grids
from eitrbf.report.answer import answer
from eitrbf.report.choices import Choices
from eitrbf.report.paired import Difference, corrected
from eitrbf.report.pooling import Estimate, pool_runs
from eitrbf.report.referee import Referee
from eitrbf.report.standings import standings
from eitrbf.report.summary import sweep_summary
from eitrbf.tracking.reading import read_artifact, read_records

TINY = [
    "data=smoke",
    "data.train=120",
    "data.test=20",
    "data.triple=4",
    "data.image_rings=5",
    "test_noise=[0,0.05]",
]


class Runs:
    """Records made up from each phantom's error."""

    def __init__(self):
        self.records = []
        self.files = {}

    def add(self, model, errors, seed=0, validation=1.0, kept=True, **settings):
        settings = {"model": model, "data": "paper", "test_noise": [0.0], "seed": seed, **settings}
        scores = [
            {"split": split, "test_noise": 0.0, "mse": mse, "frames": len(errors)}
            for split, mse in (("test", np.mean(errors)), ("validation", validation))
        ]
        run_id = str(len(self.records))
        self.records.append(Record(settings, "code", scores, run_id=run_id))
        if kept:
            self.files[run_id] = phantom_scores.to_bytes({"test": {"mse": np.array([errors])}}, [0.0])

    def fetch(self, run_id, name):
        if run_id not in self.files:
            raise FileNotFoundError
        return self.files[run_id]

    def standings(self, **choices):
        return standings(pool_runs(self.records), Referee(self.fetch, Choices(**choices)))[0]

    def difference(self):
        """Of the second method from the best."""
        return self.standings()[0].table().rows[1][1].difference


@pytest.fixture
def runs():
    return Runs()


def test_one_seed_is_paired_over_phantoms(runs):
    rng = np.random.default_rng(0)
    first = rng.uniform(1, 9, 50)
    second = first + rng.normal(0.1, 0.2, 50)
    runs.add("first", first)
    runs.add("second", second)
    expected = stats.ttest_rel(second, first)
    found = runs.difference()
    assert (found.unit, found.p) == ("phantoms", pytest.approx(expected.pvalue, rel=1e-3))
    assert (found.estimate.low, found.estimate.high) == pytest.approx(
        expected.confidence_interval(), rel=1e-3
    )


@pytest.mark.parametrize(("gaps", "is_significant"), [((0.1, 0.11, 0.105), True), ((0.5, -0.1, 0.2), False)])
def test_a_lead_must_hold_from_seed_to_seed_though_intervals_overlap(runs, gaps, is_significant):
    rng = np.random.default_rng(0)
    means = []
    for seed, gap in enumerate(gaps):
        errors = rng.uniform(1, 2, 500) + seed
        runs.add("first", errors, seed)
        runs.add("second", errors + gap, seed)
        means.append((errors.mean() + gap, errors.mean()))
    best, second = (row[1] for row in runs.standings()[0].table().rows)
    assert second.estimate.low < best.estimate.high
    assert second.difference.p == pytest.approx(stats.ttest_rel(*np.transpose(means)).pvalue)
    assert (best.is_best, second.mark) == (True, "†" if is_significant else "")
    assert ("could be chance" in answer(runs.standings()[0])[1]) != is_significant


def test_seeds_on_the_same_frames_do_not_count_as_further_frames(runs):
    first, second = np.random.default_rng(1).uniform(1, 2, (2, 8))
    for seed in range(5):
        runs.add("first", first, seed, **{"data.kind": "file"})
        runs.add("second", second, seed, **{"data.kind": "file"})
    assert runs.difference().p == pytest.approx(stats.ttest_rel(first, second).pvalue, rel=1e-3)


def test_runs_that_kept_too_little_are_not_called_alike(runs):
    runs.add("first", [1, 2], kept=False)
    runs.add("second", [3, 5])
    standing = runs.standings()[0]
    assert "too little" in answer(standing)[1]
    assert "too little" in standing.table().legend[-1]


def test_holms_correction():
    tests = {p: Difference(Estimate(0), p, "seeds") for p in (0.01, 0.04, 0.03, 0.6)}
    found = {p: test.p for p, test in corrected(tests).items()}
    assert found == pytest.approx({0.01: 0.04, 0.03: 0.09, 0.04: 0.09, 0.6: 0.6})


def test_validation_chooses_the_setting_even_if_another_is_better_on_test(runs):
    runs.add("mine", [1, 1.2], validation=5, **{"model.depth": 1})
    runs.add("mine", [3, 3.1], validation=4, **{"model.depth": 2})
    runs.add("other", [2, 2.5])
    assert [row[0] for row in runs.standings()[0].table().rows] == ["other", "mine model.depth=2"]
    ending = " ".join(sweep_summary(runs.records, runs.fetch).split("\n\n")[-1].split())
    assert "other ranks first" in ending
    assert "on validation: model.depth=2 for mine" in ending


def test_a_method_with_more_seeds_is_ranked_on_the_shared_ones(runs):
    for seed, error in enumerate([3, 1, 1]):
        runs.add("quick", [error, error + 1], seed)
        runs.add("plain", [9, 9], seed)
    runs.add("slow", [2, 3])
    main, other = ([(row[0], row[1].estimate.mean) for row in each.table().rows] for each in runs.standings())
    assert main == [("slow", 2.5), ("quick", 3.5), ("plain", 9)]
    assert other == [("quick", pytest.approx(13 / 6)), ("plain", 9)]


def test_a_stray_run_of_one_seed_does_not_make_chance_significant(runs):
    errors = np.random.default_rng(0).uniform(1, 2, 500)
    for seed, gap in enumerate([0.5, -0.1, 0.2]):
        runs.add("first", errors, seed)
        runs.add("second", errors + gap, seed)
    runs.add("stray", errors + 9)
    assert "could be chance" in answer(runs.standings()[0])[1]
    assert runs.difference().unit == "seeds"


def test_methods_that_each_lost_a_seed_are_ranked_on_what_is_left(runs):
    for model, seed in [("first", 0), ("first", 1), ("second", 0), ("second", 2)]:
        runs.add(model, [1, 2 + seed], seed)
    assert [pool.seeds for pool in runs.standings()[0].ranked] == [[0], [0]]


def test_a_method_that_lacks_the_score_is_not_ranked(runs):
    for model in ("old", "new", "newer"):
        runs.add(model, [1, 2])
    for record, ssim in zip(runs.records[1:], (0.5, 0.7), strict=True):
        record.scores.append({"split": "triple", "test_noise": 0.0, "ssim": ssim, "frames": 2})
    standing = runs.standings(metrics=["ssim"], split="triple")[0]
    assert "newer ranks first of 2" in answer(standing)[0]
    assert standing.table(with_margin=True).rows[2] == ["old", "", "missing", ""]


def test_values_equally_far_from_the_ideal_do_not_differ(runs):
    spread = np.random.default_rng(0).normal(0, 0.01, (2, 100))
    for run_id, values in enumerate(spread + np.array([[0.9], [1.1]])):
        runs.add(f"method{run_id}", values)
        runs.records[-1].scores[0]["dynamic_range"] = values.mean()
        runs.files[str(run_id)] = phantom_scores.to_bytes({"test": {"dynamic_range": values[None]}}, [0.0])
    assert "could be chance" in answer(runs.standings(metrics=["dynamic_range"])[0])[1]


def test_unequal_training_is_told(runs):
    for model, size in {"first": 80000, "second": 8000, "third": 8000}.items():
        runs.add(model, [1, 2], **{"data.train": size})
    assert "first 80000, and otherwise 8000" in " ".join(runs.standings()[0].table().notes)


def test_a_wide_sweep_ends_briefly(runs):
    for depth in range(100):
        runs.add("mine", [depth + 1, depth + 2], validation=abs(depth - 7), **{"model.depth": depth})
    lines = sweep_summary(runs.records, runs.fetch).splitlines()
    assert len(lines) < 15
    assert max(map(len, lines)) <= 110
    assert "mine model.depth=7 has" in lines[-1]


def test_the_users_choices_shape_the_tables_and_the_picture(eitrbf, monkeypatch):
    eitrbf("run", *TINY, "model=mean,noser")
    eitrbf("run", *TINY, "lam=1e-3,10", "name=Proposed")
    drawn = []
    draw = grids.draw_gallery
    monkeypatch.setattr(grids, "draw_gallery", lambda gallery: drawn.append(gallery) or draw(gallery))
    chosen = [
        "--methods",
        "noser:Gauss & Newton",
        "Proposed",
        "--metrics",
        "SSIM,mse,fit_time",
        "--against",
        "noser",
    ]
    eitrbf("export", "--out", "out", *chosen, "--worst", "3", "--picture-noise", "0.05")

    table = pd.read_csv("out/smoke.csv")
    assert list(table) == ["Method", "SSIM", "SSIM p", "MSE", "MSE p", "Fit (s)"]
    assert table.Method.tolist() == ["Gauss & Newton", "Proposed"]
    assert r"differs from Gauss \& Newton" in Path("out/smoke.tex").read_text()
    results = load_results()
    validated = (
        results.query("name == 'Proposed' and split == 'validation'").groupby("run_id").ssim.mean().idxmax()
    )
    baseline = results.query("model == 'noser'").run_id.iloc[0]
    each = load_results(per_phantom=True).query("split == 'test'")
    ssim = each.pivot_table("ssim", "phantom", "run_id")
    assert table.SSIM[1] == pytest.approx(ssim[validated].mean())
    assert table["SSIM p"][1] == pytest.approx(
        stats.ttest_rel(ssim[validated], ssim[baseline]).pvalue, rel=1e-2
    )

    worst = each.query("run_id == @baseline and test_noise == 0.05").nsmallest(3, "ssim").phantom.to_numpy()
    assert list(drawn[0].columns) == list(map(str, worst))
    images = load_model(validated).predict(simulate(*TINY).frames("test", 0.05)[worst - 1])
    np.testing.assert_allclose(drawn[0].rows["Proposed"], images, atol=np.ptp(images) / 255)

    drawn.clear()
    eitrbf(
        "export",
        "--out",
        "out",
        "--phantoms",
        "20,2",
        "--methods",
        "mean",
        "Proposed:Ours",
        "--against",
        "Proposed",
    )
    truths = simulate(*TINY).splits["test"].images[[19, 1]]
    np.testing.assert_allclose(drawn[0].rows["truth"], truths, atol=np.ptp(truths) / 255)

    for options, cause in [
        (["--methods", "nosr"], "Did you mean noser?"),
        (["--methods", "Proposed lam=5"], "other settings"),
        (["--methods", "noser", "noser:again"], "earlier entry"),
        (["--methods", "mean", "--against", "noser"], "--against"),
        (["--metrics", "mse,score"], "has score"),
        (["--metrics", ""], "--metrics"),
        (["--against", "Proposed lam=10"], "validation chose"),
        (["--split", "validation"], "--split"),
        (["--picture-noise", "5"], "[0,0.05]"),
        (["--phantoms", "0"], "1 to 20"),
        (["--phantoms", "21"], "1 to 20"),
        (["--worst", "0"], "1 to 48"),
        (["--worst", "2", "--phantoms", "1"], "either"),
        (["--worst", "2", "--split", "triple"], "pick from test"),
    ]:
        assert cause in eitrbf("export", "--out", "refused", *options, code=2)
    assert not Path("refused/results.csv").exists()


def test_measured_cases_are_picked_by_name_and_never_choose_a_setting(eitrbf, kit4_folder):
    data = ["data=kit4", f"data.path={kit4_folder}", "data.train=120", "data.image_rings=5"]
    assert "no setting is named the best" in " ".join(eitrbf("run", *data, "reg=none", "k=5,10").split())
    eitrbf("run", *data, "model=mean")
    eitrbf("export", "--out", "out", "--phantoms", "1_2")
    assert "picked on these very frames" in Path("out/section.tex").read_text()
    assert "chosen cases" in Path("out/section.tex").read_text()
    assert "has 1_1, 1_2" in eitrbf("export", "--out", "out", "--phantoms", "12", code=2)


@pytest.mark.parametrize("kind", ["kit4", "ktc2023"])
def test_the_difference_that_is_tested_on_measured_cases_is_that_of_the_table(
    eitrbf, kit4_folder, holdout, kind
):
    data = {"kit4": [f"data.path={kit4_folder}"], "ktc2023": [f"data.path={holdout}", "data.levels=[7]"]}[
        kind
    ]
    eitrbf("run", f"data={kind}", *data, "data.train=120", "data.image_rings=5", "model=mean,rbf", "reg=none")
    store = eitrbf.store()
    ((standing,),) = standings(
        pool_runs(read_records(store)), Referee(partial(read_artifact, store), Choices())
    )
    best, other = standing.referee.column(standing.ranked, standing.metric, standing.split)
    assert other.difference.estimate.mean == pytest.approx(other.estimate.mean - best.estimate.mean, rel=1e-4)


def test_each_file_of_predictions_is_a_method(runs):
    runs.add("predictions", [1, 2], **{"model.path": "a.npz"})
    runs.add("predictions", [3, 5], **{"model.path": "b.npz"})
    assert "predictions model.path=a.npz ranks first of 2 methods" in answer(runs.standings()[0])[0]


def test_images_of_validation_alone_are_exported_without_a_rank(eitrbf):
    np.savez("images.npz", validation_images=np.zeros((2, 10, 100)))
    eitrbf("run", *TINY, "model=predictions", "model.path=images.npz", "report=out")
    assert "has a score to rank" in Path("out/report.html").read_text(encoding="utf-8")
