import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from eitrbf import RBFRegressor, evaluate, load_model, simulate
from eitrbf.defaults import CONF
from eitrbf.tracking.experiments import own_experiment
from eitrbf.tracking.reading import read_records, search

SCORES = ["reg", "split", "test_noise", "r2", "mse", "mae_std"]
TINY = [
    "data=smoke",
    "data.train=120",
    "data.test=12",
    "data.triple=6",
    "data.shifted_size=6",
    "data.image_rings=5",
]


def test_the_main_sweep_is_logged_exported_and_not_repeated(eitrbf, smoke):
    sweep = ["run", "-m", "reg=none,tikhonov,lasso,enet", "data=smoke"]
    printed = eitrbf(*sweep)
    assert all(word in printed for word in ("enet", "Constant", "eitrbf ui"))
    assert "Skipping 4 of 4" in eitrbf(*sweep)
    assert len(list(Path("runs/cache").glob("centres-*/"))) == 2  # One is for the search for λ.
    assert sorted(path.name for path in Path().iterdir()) == ["runs"]

    eitrbf("export", "--out", "out")
    results = pd.read_csv("out/results.csv")
    assert len(results) == 4 * 4 * 6
    assert results.query("reg != 'none'").lam_auto.all()
    (row,) = results.query("reg == 'tikhonov' and split == 'test' and test_noise == 0.04").itertuples()
    images = load_model(row.run_id).predict(smoke.frames("test", 0.04))
    assert np.mean((images - smoke.splits["test"].images) ** 2) == pytest.approx(row.mse)
    assert pd.read_csv("out/table1.csv")["rbf-tikhonov"][2] == pytest.approx(row.mse)

    client = eitrbf.store().client
    logged = client.get_run(row.run_id)
    assert logged.info.run_name == "rbf-tikhonov data=smoke k=50 lam=auto"
    assert (logged.data.params["k"], logged.data.tags["version.numpy"]) == ("50", np.__version__)
    curve = client.get_metric_history(row.run_id, "test by noise in permille/mse")
    assert {point.step: point.value for point in curve}[40] == pytest.approx(row.mse)
    assert {"model.npz", "test.png", "triple.png"} <= {
        item.path for item in client.list_artifacts(row.run_id)
    }

    assert "Exported 1 runs" in eitrbf("export", "--out", "one", "--filter", "params.reg = 'lasso'")
    assert "MLflow" in eitrbf("export", "--out", "none", "--filter", "reg is lasso", code=2)
    assert "custom" in eitrbf("export", "--out", "none", "--experiment", "tables", code=2)


def test_order_does_not_change_scores(eitrbf):
    tables = []
    for folder, regs in (("a", "augment,lasso,none"), ("b", "none,lasso,augment")):
        eitrbf("run", *TINY, f"reg={regs}", "lam=0.01", "noise=0.02", f"runs_dir={folder}")
        tables.append(eitrbf.results(folder)[SCORES].sort_values(SCORES[:3], ignore_index=True))
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_settings_without_effect_make_no_duplicates(eitrbf):
    eitrbf(
        "run",
        *TINY,
        "reg=none,augment",
        "lam=1,2",
        "width=variable",
        "b=1,1.0",
        "noise=0,0.0,0.04",
        "k=15,null",
    )
    assert "reg, k, noise has no effect" in eitrbf(
        "run", *TINY, "model=mean", "reg=none,lasso", "k=5,6", "noise=0,0.04"
    )
    eitrbf("run", *TINY, "model=mean", "name=renamed, at last")
    assert eitrbf.results().name.iloc[-1] == "renamed, at last"
    assert eitrbf.results().run_id.nunique() == 4
    eitrbf("run", *TINY, "model=mean", "force=true")
    assert eitrbf.results().run_id.nunique() == 5


def test_a_fit_that_stops_short_is_marked(eitrbf, monkeypatch):
    monkeypatch.setattr("eitrbf.models.network.elastic_net.WORK_LIMIT", 1e4)
    assert "not converged" in eitrbf("run", *TINY, "reg=lasso", "lam=1e-7")
    assert not eitrbf.results().converged.any()


def test_every_preset_of_the_study_runs_and_every_claim_gets_numbers(eitrbf):
    eitrbf("run", "experiment=study", *TINY, "k=12")
    eitrbf("run", "experiment=choose_k", *TINY, "k=4,12,60")
    eitrbf("export", "--out", "report", "--experiment", "choose_k")
    presets = {name for record in read_records(eitrbf.store()) for name in record.presets}
    assert presets == {path.stem for path in CONF.glob("experiment/*.yaml")} - {
        "leaderboard",
        "ablation",
        "kit4",
        "ktc2023",
    }
    figures = {path.name for path in Path("report/figures").iterdir()}
    assert {
        "choose_k_against_k.pdf",
        "tables_noise.png",
        "cross_noise_images.png",
        "lambda_path_against_lam.png",
    } <= figures

    from eitrbf.report.claims import verdicts
    from eitrbf.report.evidence import Evidence
    from eitrbf.report.pooling import pool_runs

    assert all(each.findings for each in verdicts(Evidence(pool_runs(read_records(eitrbf.store())))))


def test_leaderboard_and_ablation(eitrbf):
    eitrbf(
        "run",
        "experiment=leaderboard",
        *TINY,
        "test_noise=[0,0.05]",
        "model=rbf,noser,rbf_tuned",
        "reg=augment",
    )
    eitrbf("run", "experiment=ablation", *TINY, "test_noise=[0,0.05]", "report=out")
    board = pd.read_csv("out/leaderboard.csv")
    assert (
        board.groupby("Scored on").Rank.apply(list).tolist() == [[1, 2, 3]] * 3
    )  # All phantoms, 100 and 40.
    assert {"test", "triple", "polygons", "displaced", "fine", "Fit (s)"} <= set(board)
    assert eitrbf.results().query("experiments == 'ablation'").run_id.nunique() == 10
    assert Path("out/figures/leaderboard_time.png").exists()


def test_a_moved_folder_with_an_awkward_name_keeps_its_pictures(eitrbf):
    first, second = "é 50% a%20b?,c", "moved 100%41 ü"
    eitrbf("run", *TINY, "model=mean", f"runs_dir={first}")
    shutil.move(first, second)
    eitrbf("run", *TINY, "model=mean", "seed=0,1", f"runs_dir={second}")
    store = eitrbf.store(second)
    runs = list(search(store))
    assert len(runs) == 2
    assert all(
        "test.png" in [item.path for item in store.client.list_artifacts(run.info.run_id)] for run in runs
    )
    assert [path.name for path in Path().iterdir()] == [second]


def test_deleted_runs_and_experiments_are_made_again(eitrbf):
    eitrbf("run", *TINY, "model=mean")
    store = eitrbf.store()
    for delete in (
        lambda: store.client.delete_run(eitrbf.results().run_id[0]),
        lambda: store.client.delete_experiment(own_experiment(store)),
        lambda: shutil.rmtree("runs/artifacts"),
    ):
        delete()
        assert "Skipping" not in eitrbf("run", *TINY, "model=mean")
        assert eitrbf.results().run_id.nunique() == 1


def test_a_run_that_has_lost_its_model_is_made_again(eitrbf):
    eitrbf("run", *TINY, "model=mean")
    next(Path("runs").glob("artifacts/*/artifacts/model.npz")).unlink()
    assert "Skipping" not in eitrbf("run", *TINY, "model=mean")
    assert "Skipping 1 of 1" in eitrbf("run", *TINY, "model=mean")


def test_a_named_experiment_holds_only_what_is_sent_there(eitrbf, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_EXPERIMENT_NAME", "pilot")
        eitrbf("run", *TINY, "model=mean")
    eitrbf("run", *TINY, "model=mean", "seed=1")
    assert set(eitrbf.results().seed) == {0, 1}
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "pilot")
    assert set(eitrbf.results().seed) == {0}
    client = eitrbf.store().client
    assert len(client.search_runs([client.get_experiment_by_name("pilot").experiment_id])) == 1
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "pliot")
    assert "no such experiment" in eitrbf("export", "--out", "out", code=2)


def test_subset_decides_how_much_of_train_is_scored(eitrbf, monkeypatch):
    for module in ("evaluate", "job"):
        monkeypatch.setattr(f"eitrbf.experiment.{module}.SCORED_IN_TRAINING", 50)
    eitrbf("run", *TINY, "model=mean", "test_noise=[0]", "subset=null,50,120")
    assert eitrbf.results().query("split == 'train'").frames.tolist() == [50, 120]


def test_auto_exports_the_lambda_that_it_chose(eitrbf):
    eitrbf("run", *TINY, "lam=auto")
    (chosen,) = eitrbf.results().lam.unique()
    eitrbf("run", *TINY, f"lam={chosen}")
    automatic, given = (rows.mse.to_numpy() for _, rows in eitrbf.results().groupby("lam_auto"))
    np.testing.assert_array_equal(automatic, given)


def test_without_normalising_the_defaults_still_learn(eitrbf):
    eitrbf(
        "run",
        "data=smoke",
        "data.image_rings=5",
        "normalize=false",
        "reg=tikhonov,lasso,enet",
        "test_noise=[0.02]",
    )
    test = eitrbf.results().query("split == 'test'")
    assert (test.constant_mse > 1).all()
    assert (test.mse < 0.6 * test.constant_mse).all()


def test_python_and_the_command_line_share_their_defaults(eitrbf):
    eitrbf("run", *TINY, "reg=lasso", "noise=0.02", "test_noise=[0.03]")
    scores = evaluate(RBFRegressor(reg="lasso"), simulate(*TINY, "noise=0.02", "test_noise=[0.03]")).scores
    assert eitrbf.results().mse.tolist() == pytest.approx([row["mse"] for row in scores])


def test_other_shapes_are_not_called_the_papers_data(eitrbf):
    eitrbf("run", "experiment=ellipses", *TINY[1:], "reg=none")
    assert set(eitrbf.results().data) == {"ellipses"}
