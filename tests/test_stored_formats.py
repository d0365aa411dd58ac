"""Files in each released format must open, whatever the code has become. Never write these files again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from eitrbf import load_model, reconstruct
from eitrbf.experiment.record import Record
from eitrbf.report.choices import Choices
from eitrbf.report.export import write_report

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/models/*.npz")), ids=lambda path: f"{path.parts[-3]}-{path.stem}"
)
def test_a_stored_model_gives_the_images_that_it_gave(path):
    answers = np.load(path.parents[1] / "answers.npz")
    model = load_model(path, trust_code=path.stem == "own")
    np.testing.assert_allclose(model.predict(answers["frames"]), answers[path.stem], atol=1e-3)


def exported(out, *folders, choices=None):
    def fetch(run_id, name):
        is_picture = name.endswith(".png")  # Those are not kept here.
        return name.encode() if is_picture else (STORED / run_id / name).read_bytes()

    records = [
        Record.from_bytes((STORED / folder / Record.FILE).read_bytes(), run_id=folder, presets={"custom": ""})
        for folder in folders
    ]
    write_report(records, fetch, out, choices=choices)
    return pd.DataFrame([row for record in records for row in record.scores]), pd.read_csv(
        out / "results.csv"
    )


@pytest.mark.parametrize(
    ("folder", "picture"),
    [
        ("format1", "ranking_smoke_images.png"),
        ("format1/kit4", "custom_cases_format.png"),
        ("format1/ktc2023", "custom_level7_format.png"),
        ("format2/kit4", "ranking_kit4_images.png"),
    ],
)
def test_a_stored_run_exports(folder, picture, tmp_path):
    stored, results = exported(tmp_path, folder)
    metrics = stored.columns.drop(["split", "test_noise"])
    np.testing.assert_allclose(results[metrics], stored[metrics])
    assert (tmp_path / "figures" / picture).exists()


def test_each_method_of_an_old_kit4_run_is_a_row_beside_simulated_runs(tmp_path):
    stored, _ = exported(tmp_path, "format1/kit4", "format1")
    dice = pd.read_csv(tmp_path / "kit4.csv").set_index("Method").Dice
    overall = stored.query("split == 'all'").iloc[0]
    assert (dice["ours of 0.1.0"], dice["bp of 0.1.0"]) == pytest.approx((overall.dice, overall.dice_bp))
    assert "older code" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_stored_shape_fit_images_a_tank(lab):
    model = load_model(STORED / "format2/tank/shape_fit.npz")
    result = reconstruct(lab.frame(lab.PLASTIC, electrodes=8), lab.frame(electrodes=8), model=model)
    np.testing.assert_allclose(lab.centre(result.mesh, result.conductivity[0], -1), lab.PLASTIC[:2], atol=0.1)


@pytest.mark.parametrize("name", ["shape_fit", "chest_tv", "chest_rbf_quick"])
def test_a_stored_model_of_another_body_gives_the_images_that_it_gave(name):
    answers = np.load(STORED / "format3/answers.npz")
    result = reconstruct(*answers[f"{name}_frames"], model=load_model(STORED / f"format3/{name}.npz"))
    within = 0.05 if name == "shape_fit" else 0.02  # Its search is now the sampler.
    np.testing.assert_allclose(result.conductivity, answers[name], atol=within)
    np.testing.assert_allclose(result.electrodes, answers[f"{name}_electrodes"], atol=1e-6)


def test_a_stored_sampler_gives_the_images_and_the_uncertainty_that_it_gave():
    answers = np.load(STORED / "format4/answers.npz")
    images, deviations = load_model(STORED / "format4/shape_fit.npz").predict(
        answers["frames"], return_std=True
    )
    # Rounding on another machine can send a chain another way.
    assert np.mean((images - answers["shape_fit"]) ** 2) < np.mean(answers["deviations"] ** 2)
    assert np.mean(deviations**2) == pytest.approx(np.mean(answers["deviations"] ** 2), rel=0.5)


def test_the_stored_scores_and_images_of_each_phantom_give_tests_and_pictures(tmp_path):
    exported(tmp_path, "format2/phantoms/noser", "format2/phantoms/mean", choices=Choices(worst=2))
    assert "the worst phantoms for noser" in (tmp_path / "section.tex").read_text()
    assert 0 < pd.read_csv(tmp_path / "smoke.csv")["MSE p"][1] < 0.05


@pytest.mark.torch
@pytest.mark.parametrize("name", ["unet", "fc_unet"])
def test_a_stored_unet_gives_the_images_that_it_gave(name):
    answers = np.load(STORED / "format2/unets/answers.npz")
    model = load_model(STORED / f"format2/unets/{name}.npz")
    np.testing.assert_allclose(model.predict(answers["frames"]), answers[name], atol=1e-4)
