import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat, savemat

from eitrbf import InputError, evaluate, load_model, simulate
from eitrbf.instruments.ktc2023.patterns import level_mask
from eitrbf.metrics.ktc_score import ktc_score

FRAMES = "evaluation_datasets/level7"


@pytest.fixture(scope="module")
def run_small(configured):
    def run(folder, *overrides):
        dataset = simulate(
            "data=ktc2023", f"data.path={folder}", "data.levels=[7]", "data.train=600", *overrides
        )
        return evaluate(
            configured("shape_fit", "model@model.start=rbf_quick", "model.fits=9", "model.steps=10"), dataset
        )

    return run


def segmentation(result, name):
    return loadmat(io.BytesIO(result.files[name]))["reconstruction"]


@pytest.fixture(scope="module")
def scored(run_small, holdout):
    return run_small(holdout)


@pytest.fixture
def copy(holdout, tmp_path):
    return shutil.copytree(holdout, tmp_path / "copy")


def test_the_logged_score_is_that_of_the_saved_segmentations(holdout, scored):
    scores = [
        ktc_score(
            loadmat(holdout / f"GroundTruths/level_7/{j}_true.mat")["truth"],
            segmentation(scored, f"level7_{j}.mat"),
        )
        for j in (1, 2)
    ]
    level, total = scored.scores
    assert (level["split"], total["split"]) == ("level7", "total")
    assert level["score"] == total["score"] == pytest.approx(3 * np.mean(scores))
    assert level["score"] > 2  # So short a search gives 2.1 to 2.5, by seed and by rounding.
    table = pd.read_csv(io.BytesIO(scored.files["targets.csv"]))
    assert table.score.tolist() == pytest.approx(scores)
    assert table.residual.between(0.5, 2).all()


def test_without_truths_it_gives_the_same_segmentations_and_no_score(run_small, copy, scored):
    shutil.rmtree(copy / "GroundTruths")
    result = run_small(copy)
    assert result.scores == []
    for name in ("level7_1.mat", "level7_2.mat"):
        assert np.array_equal(segmentation(result, name), segmentation(scored, name))


def test_a_search_that_was_saved_at_format_3_still_segments(holdout, scored, tmp_path):
    """Such a file takes megabytes, so ours is rewritten to that layout."""
    scored.model.save(path := tmp_path / "model.npz")
    arrays = dict(np.load(path))
    header = json.loads(arrays["header"].item())
    new = header["model"]["fields"]["predictor"]["fields"]
    old = {"start": new["start"], **new["physics"]["fields"]}
    old |= {"fits": {"value": 18}, "average": {"value": False}, "seed": {"value": 0}}
    header["model"]["fields"]["predictor"] = {"kind": "shape_search", "fields": old}
    np.savez(path, **arrays | {"header": json.dumps(header | {"format": 3})})
    test = simulate("data=ktc2023", f"data.path={holdout}", "data.levels=[7]", "data.train=600").splits[
        "test"
    ]
    images = load_model(path).predict(test.frames[0], test.missing)
    assert test.judge(images).rows[-1]["score"] > 2


def test_real_targets_with_the_missing_electrodes_elsewhere(run_small, outside_data):
    result = run_small(outside_data / "ktc2023", "data.first_dropped=13")
    assert result.scores[0]["score"] > 2.6
    assert {f"level7_{j}.mat" for j in (1, 2, 3, 4)} <= result.files.keys()


def test_a_level_with_its_own_empty_tank_is_carried_to_the_first(copy):
    shutil.rmtree(copy / "GroundTruths")
    fresher = shutil.copytree(copy / FRAMES, copy / FRAMES.replace("7", "6")).with_name("level7")
    full = loadmat(copy / FRAMES / "ref.mat")["Uelref"]
    for number in (1, 2):
        whole = changed("Uel", lambda frame: np.where(np.isnan(frame), full, frame))
        whole(fresher.with_name("level6") / f"data{number}.mat")
        changed("Uel", lambda frame: 1.2 * frame)(fresher / f"data{number}.mat")
    changed("Uelref", lambda frame: 1.2 * frame)(fresher / "ref.mat")
    frames = simulate("data=ktc2023", f"data.path={copy}", "data.levels=[6,7]", "data.train=100").frames(
        "test"
    )
    np.testing.assert_allclose(frames[2:, level_mask(7)], frames[:2, level_mask(7)], atol=1e-12)


def changed(name, change):
    def edit(path):
        variables = {key: value for key, value in loadmat(path).items() if not key.startswith("__")}
        savemat(path, variables | {name: change(variables[name])})

    return edit


def test_a_dead_channel_and_a_masked_reference_are_left_out(run_small, copy, scored):
    alive = level_mask(7) & (np.arange(2356) % 31 != 20)
    changed("Uelref", lambda frame: np.where(alive[:, None], frame, np.nan))(copy / FRAMES / "ref.mat")
    assert run_small(copy).scores[0]["score"] > scored.scores[0]["score"] - 0.25


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("evaluation_datasets", shutil.rmtree, "neither evaluation_datasets/ nor TrainingData/"),
        (".", shutil.rmtree, "is not a folder"),
        (f"{FRAMES}/ref.mat", lambda path: path.unlink(), "ref.mat, which is missing"),
        ("GroundTruths/level_7/2_true.mat", lambda path: path.unlink(), "2_true.mat, which is missing"),
        (f"{FRAMES}/data1.mat", lambda path: path.write_text("no"), "data1.mat cannot be read"),
        (f"{FRAMES}/data1.mat", lambda path: savemat(path, {"U": 1}), "has no variable Uel"),
        (f"{FRAMES}/data2.mat", changed("Uel", lambda frame: frame[1:]), "column of 2356 values"),
        (f"{FRAMES}/data2.mat", changed("Uel", lambda frame: frame * np.nan), "513 of the values"),
        (f"{FRAMES}/data2.mat", changed("Uel", np.negative), "unit, sign and order"),
        (f"{FRAMES}/ref.mat", changed("Injref", np.negative), "not the patterns of KTC2023"),
        (f"{FRAMES}/ref.mat", changed("Uelref", lambda frame: frame * np.nan), "Uelref holds NaN"),
        (f"{FRAMES}/ref.mat", changed("Uelref", lambda frame: 4 * frame), "ref.mat: Uelref is not the empty"),
        (f"{FRAMES}/ref.mat", changed("Uelref", np.zeros_like), "Uelref is all zero"),
        ("GroundTruths/level_7/1_true.mat", changed("truth", lambda truth: truth + 3), "classes 0, 1 and 2"),
    ],
)
def test_bad_folders_are_refused_with_the_cause(run_small, copy, file, damage, message):
    damage(copy / file)
    with pytest.raises(InputError, match=message):
        run_small(copy)
