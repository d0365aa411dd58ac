"""Every model on every kind of data set, through the command, MLflow and export."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from eitrbf import load_model
from eitrbf.defaults import CONF
from eitrbf.tracking.reading import search

# The U-Nets need an extra, and meet each kind of data in tests/models/test_unets.py.
MODELS = {path.stem for path in CONF.glob("model/*.yaml")} - {"unet", "fc_unet"} | {"mine"}
QUICK = ["model.epochs=10", "model.hidden=[32]", "k=12"]
SMALL = ["data.train=160", "data.image_rings=5"]
# The headline's split and metric, and the models that must be refused.
KINDS = {
    "smoke": ("test", "mse", set()),
    "tank": ("test", "mse", set()),
    "own_body": ("test", "mse", set()),
    "chest": ("test", "mse", {"shape_fit", "limit"}),
    "file": ("test", "mse", {"shape_fit", "limit", "noser", "jac", "greit", "bp", "tv"}),
    "kit4": ("all", "misfit", {"limit"}),
    "ktc2023": ("total", "score", {"bp", "limit"}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_pair_gives_its_own_scores_or_a_planned_refusal(eitrbf, kit4_folder, holdout, kind):
    split, metric, refused = KINDS[kind]
    simulated = [*SMALL, "data.test=8", "test_noise=[0.01]"]
    data = {
        "smoke": [*simulated, "data.triple=2"],
        "tank": simulated,
        "own_body": [*simulated, "data.outline=corner.csv"],
        "chest": [*simulated, "data.electrodes=12"],
        "file": ["data.path=own.npz"],
        "kit4": [*SMALL, f"data.path={kit4_folder}"],
        "ktc2023": [*SMALL, f"data.path={holdout}", "data.levels=[7]"],
    }[kind] + [f"data={kind.replace('own_body', 'tank')}"]
    Path("corner.csv").write_text("x,y\n0,0\n4,0\n4,2\n2,2\n2,4\n0,4\n")
    eitrbf("dataset", "data=smoke", *simulated, "--out", "own.npz")
    eitrbf("dataset", *data, "--out", "set.npz")
    arrays = dict(np.load("set.npz"))
    np.savez("images.npz", test_images=0.9 * arrays["test_images"][None])
    Path("mine/model").mkdir(parents=True)
    Path("mine/model/mine.yaml").write_text("_target_: sklearn.linear_model.Ridge\nalpha: 0.001\n")
    run = ["run", "--config-dir", "mine", *data, *QUICK, "model.path=images.npz"]
    regs = ["none", "tikhonov", "lasso", "enet"] if kind == "smoke" else ["lasso"]

    if refused:
        printed = eitrbf(*run, f"model={','.join(MODELS)}", code=2)
        assert {name for name in MODELS if f"model={name} cannot run on data={kind}: " in printed} == refused
        assert not Path("runs").exists()

    quicker = {"file": [], "chest": ["model.iterations=1"]}.get(
        kind, ["model.iterations=1", "model.fits=3", "model.steps=10"]
    )
    eitrbf(*run, *quicker, f"reg={','.join(regs)}", f"model={','.join(sorted(MODELS - refused))}")
    eitrbf("export", "--out", "out")
    rows = pd.read_csv("out/results.csv").query("split == @split")
    assert set(rows.model) == MODELS - refused
    assert set(rows.reg.dropna()) == set(regs)
    assert rows[metric].notna().all()
    assert rows[metric].nunique() == len(rows) == len(MODELS - refused) + len(regs) - 1
    methods = rows.query("model not in ('limit', 'shape_fit')")
    assert methods.model[methods[metric].idxmin()] == "predictions" or kind in ("kit4", "ktc2023")

    logged = {run.info.run_id: run.data.metrics[f"{split}/{metric}"] for run in search(eitrbf.store())}
    assert logged == pytest.approx(dict(zip(rows.run_id, rows[metric], strict=True)))
    table = "leaderboard" if split == "test" else kind
    assert len(pd.read_csv(f"out/{table}.csv")) == len(rows)
    for file in (f"{table}.md", f"{table}.tex", "report.html"):
        text = Path("out", file).read_text(encoding="utf-8").replace("\\", "")
        assert all(name in text for name in (MODELS - refused - {"rbf"}) | {"lasso"})

    # Each stored model gives the images that its run kept, beside the truth.
    for run_id in rows.query("model not in ('predictions', 'limit')").run_id:
        images = load_model(run_id).predict(arrays["test_frames"][0], arrays.get("test_missing"))
        kept = np.load(f"runs/artifacts/{run_id}/artifacts/examples.npz")
        assert kept["truth.test"].shape == kept["image.test"].shape[1:]
        if kind != "ktc2023":  # It keeps the pixels that were scored.
            np.testing.assert_allclose(images[:6], kept["image.test"][0], atol=2e-3)


def test_one_sweep_crosses_data_sets_whose_keys_differ(eitrbf, kit4_folder, holdout):
    Path("data").mkdir()
    Path("data/kit4").symlink_to(kit4_folder)
    Path("data/ktc2023").symlink_to(holdout)
    sizes = [*SMALL, "data.test=8", "data.triple=2", "data.levels=[7]"]
    eitrbf("run", "data=paper,tank,kit4,ktc2023", "data.path=data", "model=mean,noser", *sizes, "report=out")
    assert pd.read_csv("out/results.csv").groupby("data").run_id.nunique().tolist() == [2] * 4
    assert "older code" not in Path("out/report.html").read_text(encoding="utf-8")
    assert pd.read_csv("out/leaderboard.csv").Rank.tolist() == [1, 2, 1, 2]
