import io
import shutil

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from eitrbf.data.cache import Cache
from eitrbf.data.ktc2023.files import level_mask
from eitrbf.data.ktc2023.settings import KtcData
from eitrbf.errors import InputError
from eitrbf.evaluation.ktc_score import ktc_score
from eitrbf.experiment.ktc2023 import run

FRAMES = "evaluation_datasets/level7"


def run_small(folder, **settings):
    small = {"levels": (7,), "train": 600, "centres": 150, "fits": 20}
    return run(KtcData(path=str(folder), **small | settings), 0, Cache())


def segmentation(result, name):
    return loadmat(io.BytesIO(result.files[name]))["reconstruction"]


@pytest.fixture(scope="module")
def scored(holdout):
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
    assert level["score"] > max(2.4, level["score_plain"])


def test_without_truths_it_gives_the_same_segmentations_and_no_score(copy, scored):
    shutil.rmtree(copy / "GroundTruths")
    result = run_small(copy)
    assert result.scores == []
    for name in ("level7_1.mat", "level7_2.mat"):
        assert np.array_equal(segmentation(result, name), segmentation(scored, name))


def test_real_targets_with_the_missing_electrodes_elsewhere(outside_data):
    result = run_small(outside_data / "ktc2023", first_dropped=13)
    assert result.scores[0]["score"] > 2.6
    assert {f"level7_{j}.mat" for j in (1, 2, 3, 4)} <= result.files.keys()


def changed(name, change):
    def edit(path):
        variables = {key: value for key, value in loadmat(path).items() if not key.startswith("__")}
        savemat(path, variables | {name: change(variables[name])})

    return edit


def test_a_dead_channel_and_a_masked_reference_are_left_out(copy):
    alive = level_mask(7) & (np.arange(2356) % 31 != 20)
    changed("Uelref", lambda frame: np.where(alive[:, None], frame, np.nan))(copy / FRAMES / "ref.mat")
    assert run_small(copy).scores[0]["score"] > 2.4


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
def test_bad_folders_are_refused_with_the_cause(copy, file, damage, message):
    damage(copy / file)
    with pytest.raises(InputError, match=message):
        run_small(copy)
