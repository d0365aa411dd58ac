"""data=file and model=predictions."""

from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from eitrbf import RBFRegressor, evaluate, simulate
from eitrbf.datasets.export import write_dataset

TINY = ["data=smoke", "data.train=120", "data.test=12", "data.triple=6", "data.image_rings=5"]
ENOUGH = ["nodes", "triangles", "train_frames", "train_images", "test_frames", "test_images"]


@pytest.fixture(scope="module")
def tiny():
    return simulate(*TINY)


@pytest.fixture
def arrays(eitrbf, tiny):
    write_dataset(tiny, Path("set.npz"))
    return dict(np.load("set.npz"))


def untrained(scores):
    return [pytest.approx(row) for row in scores if row["split"] != "train"]


@pytest.mark.parametrize("ending", ["npz", "mat"])
@pytest.mark.parametrize("reg", ["lasso", "augment"])
def test_a_written_data_set_scores_as_the_simulated_one(tiny, tmp_path, ending, reg):
    write_dataset(tiny, tmp_path / f"set.{ending}")
    from_file = evaluate(RBFRegressor(reg=reg), simulate("data=file", f"data.path={tmp_path}/set.{ending}"))
    assert from_file.scores == untrained(evaluate(RBFRegressor(reg=reg), tiny).scores)


def test_six_arrays_are_enough_and_are_used_as_given(eitrbf, arrays):
    few = {name: arrays[name] for name in ENOUGH} | {"test_frames": arrays["test_frames"][2]}
    few |= {name: 50 * few[name] - 3 for name in ("train_images", "test_images")}
    few["nodes"] = np.pad(140 * few["nodes"], [(0, 0), (0, 1)])
    for shift in (0, 1):  # Other contents under the same name make another run.
        np.savez("few.npz", **few | {"test_images": few["test_images"] + shift})
        eitrbf("run", "data=file", "data.path=few.npz", "model=mean")
    expected = [
        np.mean((few["train_images"].mean(axis=0) - few["test_images"] - shift) ** 2) for shift in (0, 1)
    ]
    assert eitrbf.results().mse.tolist() == pytest.approx(expected)


def with_nan(array):
    array = array.copy()
    array.flat[5] = np.nan
    return array


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("train_images", None, "no array train_images"),
        ("triple_images", None, "no array triple_images"),
        ("test_frames", None, "no array test_frames"),
        ("test_noise", None, "test_noise must give 6"),
        ("train_frames", with_nan, "train_frames holds NaN or infinity, first at [0, 5]"),
        (
            "train_frames",
            np.transpose,
            "train_images has shape (120, 100) where (208 phantoms, 100 triangles)",
        ),
        ("train_frames", lambda frames: frames + 1j, "real numbers"),
        ("train_frames", lambda frames: frames.astype(object), "Python objects"),
        ("test_frames", lambda frames: frames[..., 1:], "208 values"),
        ("test_images", lambda images: images[1:], "12 phantoms"),
        ("triangles", lambda triangles: triangles + 1, "from 0 in such a file, but run from 1"),
        ("nodes", np.transpose, "nodes"),
    ],
)
def test_a_bad_data_set_is_named_before_any_work(eitrbf, arrays, name, change, cause):
    array = arrays.pop(name)
    np.savez("set.npz", **arrays, **({name: change(array)} if change else {}))
    assert cause in eitrbf("run", "data=file", "data.path=set.npz", code=2)
    assert not Path("runs").exists()


def test_files_that_are_no_data_set(eitrbf):
    Path("text.npz").write_text("frames")
    for path, cause in (("text.npz", "damaged"), ("absent.npz", "not a file"), (__file__, ".npz or .mat")):
        assert cause in eitrbf("run", "data=file", f"data.path={path}", code=2)
        assert cause in eitrbf("run", *TINY, "model=predictions", f"model.path={path}", code=2)


def test_images_made_elsewhere_score_as_their_method_does(eitrbf, arrays, tiny):
    network = RBFRegressor(reg="none").fit(arrays["train_frames"], arrays["train_images"])
    images = np.array([network.predict(frames) for frames in arrays["test_frames"]])
    savemat("é.mat", {"test_images": images})
    eitrbf("run", *TINY, "model=predictions,rbf", "reg=none", "model.path=é.mat", "report=out")
    results = eitrbf.results()
    theirs, ours = (
        results.query(f"model == '{name}' and split == 'test'") for name in ("predictions", "rbf")
    )
    for metric in ("mse", "dice", "ringing"):
        np.testing.assert_allclose(theirs[metric], ours[metric])
    assert set(results.query("model == 'predictions'").split) == {"test"}

    savemat("é.mat", {"test_images": 0 * images})
    assert "Skipping" not in eitrbf("run", *TINY, "model=predictions", "model.path=é.mat")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ({"test_images": np.zeros((12, 100))}, "(12, 100) where (6 levels, 12 frames, 100 triangles)"),
        ({"test_images": np.full((6, 12, 100), np.nan)}, "NaN"),
        (
            {"tset_images": np.zeros((6, 12, 100))},
            "it may hold test_images, validation_images, triple_images",
        ),
        ({"images": np.zeros((6, 12, 100))}, "needs one of them, but holds images"),
    ],
)
def test_bad_predictions_are_named_before_any_work(eitrbf, contents, cause):
    np.savez("images.npz", **contents)
    assert cause in eitrbf("run", *TINY, "model=predictions", "model.path=images.npz", code=2)
    assert not Path("runs").exists()


def test_predictions_follow_the_order_of_a_files_own_levels(eitrbf, arrays):
    few = {name: arrays[name] for name in ENOUGH} | {"test_frames": arrays["test_frames"][[5, 0]]}
    np.savez("set.npz", **few, test_noise=[0.1, 0])
    np.savez("images.npz", test_images=[few["test_images"] + 1, few["test_images"]])
    eitrbf(
        "run", "data=file", "data.path=set.npz", "model=predictions", "model.path=images.npz", "report=out"
    )
    assert eitrbf.results().set_index("test_noise").mse.to_dict() == pytest.approx({0.1: 1, 0: 0})
