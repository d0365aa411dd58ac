import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from eitrbf import evaluate, load_model

QUICK = ["model.epochs=1", "model.channels=2", "data.train=120", "data.image_rings=5"]
HIDE_TORCH = """
import importlib.util, sys
find_spec = importlib.util.find_spec
importlib.util.find_spec = lambda name, *rest: None if name == "torch" else find_spec(name, *rest)
from eitrbf.cli.main import main
sys.exit(main())
"""


def without_torch(*words):
    return subprocess.run(
        [sys.executable, "-c", HIDE_TORCH, *words], capture_output=True, text=True, check=False
    )


def test_the_missing_extra_is_named_and_a_preset_goes_on_without_it(eitrbf):
    refused = without_torch("run", "data=smoke", "model=mean,unet")
    assert (refused.returncode, "pip install '.[torch]'" in refused.stderr) == (2, True)
    assert not Path("runs").exists()
    left = without_torch("run", "data=smoke", "subset=2", "experiment=tables", "grids=['model=mean,fc_unet']")
    assert "model=fc_unet is left out" in left.stderr
    assert set(eitrbf.results().model) == {"mean"}


@pytest.mark.torch
def test_a_short_training_already_beats_the_linear_image_that_it_sharpens(smoke, configured):
    def error(name, *overrides):
        scores = evaluate(configured(name, *overrides), smoke, test_noise=[0.02]).scores
        return next(row["mse"] for row in scores if row["split"] == "test")

    assert error("unet", "model.epochs=12", "model.channels=8", "model.batch=16") < 0.7 * error("noser")


@pytest.mark.torch
@pytest.mark.parametrize("kind", ["tank", "kit4", "ktc2023", "thorax"])
def test_both_run_on_each_kind_of_data_and_load_with_no_trust(eitrbf, kit4_folder, holdout, kind):
    data = {
        "tank": [*QUICK, "data.test=4"],
        "kit4": [*QUICK, f"data.path={kit4_folder}"],
        "ktc2023": [*QUICK, f"data.path={holdout}", "data.levels=[7]"],
        "thorax": [*QUICK[:3], "data.test=4", "data.triple=2"],
    }[kind]
    assert "not saved" not in eitrbf("run", f"data={kind}", "model=unet,fc_unet", *data)
    for run_id in eitrbf.results().run_id.unique():
        model = load_model(run_id)
        assert np.isfinite(model.predict(model.reference)).all()
        assert "torch==" in Path(f"runs/artifacts/{run_id}/artifacts/requirements.txt").read_text()


@pytest.mark.torch
def test_settings_are_checked_before_any_work(eitrbf):
    eitrbf("dataset", "data=smoke", "--out", "set.npz")
    assert "no electrodes" in eitrbf("run", "data=file", "data.path=set.npz", "model=unet", code=2)
    assert "model.epochs=0" in eitrbf("run", "model=unet", "model.epochs=0", code=2)
    assert not Path("runs").exists()
    printed = eitrbf("run", "data=file", "data.path=set.npz", "model=fc_unet", *QUICK[:2], "noise=0,0.1")
    assert "noise has no effect" in printed
    assert eitrbf.results().run_id.nunique() == 1
