import numpy as np
import pytest
from scipy.io import loadmat

from eitrbf import evaluate, simulate
from eitrbf.cache import Cache
from eitrbf.datasets import simulated
from eitrbf.datasets.settings import data_settings
from eitrbf.instruments.instrument import Instrument
from eitrbf.phantoms.inclusions import A


def test_the_papers_sets(paper_data):
    counts = {
        name: np.bincount((split.phantoms[..., A] > 0).sum(axis=1))
        for name, split in paper_data.splits.items()
    }
    assert [count.tolist() for count in counts.values()] == [
        [0, 4000, 4000],
        [0, 1000, 1000],
        [0, 500, 500],
        [0, 0, 0, 1000],
    ]
    train, test = paper_data.splits["train"], paper_data.splits["test"]
    assert (train.voltages.shape[1], train.images.shape[1]) == (208, 576)
    assert np.linalg.norm(train.images, axis=1) == pytest.approx(1)
    assert not np.isin(test.phantoms[:, 0, 0], train.phantoms[:, 0, 0]).any()


def test_a_seed_fixes_each_split_whatever_the_others_are(smoke):
    larger, other = (
        simulate("data=smoke", "data.train=500", "data.test=120"),
        simulate("data=smoke", "seed=1"),
    )
    np.testing.assert_array_equal(larger.frames("test", 0.04)[:100], smoke.frames("test", 0.04))
    assert not np.allclose(other.frames("test"), smoke.frames("test"))


@pytest.mark.parametrize("kind", ["rms", "relative"])
def test_noise_has_the_stated_size(smoke, kind):
    exact = smoke.splits["train"].voltages
    noise = Instrument(kind).measure(exact, 0.04, np.random.default_rng(0)) - exact
    scale = (
        np.abs(exact) if kind == "relative" else np.linalg.norm(exact, axis=1, keepdims=True) / np.sqrt(208)
    )
    np.testing.assert_allclose((noise / scale).std(axis=0), 0.04, rtol=0.15)
    assert (noise / scale).std() == pytest.approx(0.04, rel=0.01)


def test_shifted_sets_change_what_they_say():
    splits = simulate(
        "data=smoke", "normalize=false", "data.shifted=[resistive,contact,displaced,fine]"
    ).splits
    assert splits["resistive"].images.min() < 0.1 < splits["resistive"].images.max() == 1
    for name in ("contact", "displaced", "fine"):
        np.testing.assert_array_equal(splits[name].images, splits["test"].images[:25])
        change = np.linalg.norm(splits[name].voltages - splits["test"].voltages[:25])
        assert 1e-3 < change / np.linalg.norm(splits[name].voltages) < 0.1


def test_the_cache_tells_data_sets_apart(tmp_path, smoke):
    base = {"train": 4, "test": 2, "triple": 2}
    for changed in ({}, {"radius": (0.1, 0.2)}, {"contact_impedance": 0.5}, {"rings": 20}, {"train": 6}):
        for seed, normalize in ((0, True), (1, True), (0, False)):
            arguments = (
                data_settings(base | changed),
                smoke.measuring.model_copy(update={"seed": seed, "normalize": normalize}),
            )
            cached, fresh = (
                simulated.load(*arguments, cache).splits["train"] for cache in (Cache(tmp_path), Cache())
            )
            np.testing.assert_array_equal(cached.voltages, fresh.voltages)
            np.testing.assert_array_equal(cached.images, fresh.images)


@pytest.mark.parametrize("name", ["a.bin", "index.json"])
@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:40] + b"7" + b[41:], None])
def test_a_damaged_entry_is_built_again(tmp_path, name, damage):
    builds = []

    def build():
        builds.append(1)
        return [{"a": np.arange(10.0)}, {"a": np.arange(10.0, 15.0)}]

    for _ in range(2):
        Cache(tmp_path).arrays("split", 1, build)
    assert len(builds) == 1
    (path,) = tmp_path.glob(f"*/{name}")
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    np.testing.assert_array_equal(Cache(tmp_path).arrays("split", 1, build)["a"], np.arange(15))
    assert len(builds) == 2


def test_new_code_does_not_get_old_entries(tmp_path, monkeypatch):
    Cache(tmp_path).arrays("split", 1, lambda: [{"a": np.zeros(1)}])
    monkeypatch.setattr("eitrbf.cache.code_fingerprint", lambda folders: "changed")
    assert Cache(tmp_path).arrays("split", 1, lambda: [{"a": np.ones(1)}])["a"] == 1


def test_exported_files_hold_the_frames_that_runs_use(eitrbf, smoke):
    for name in ("set.npz", "set.mat"):
        eitrbf("dataset", "data=smoke", "--out", name)
    numpy_file, matlab_file = np.load("set.npz"), loadmat("set.mat")
    for file in (numpy_file, matlab_file):
        np.testing.assert_array_equal(file["test_frames"][2], smoke.frames("test", 0.04))
        np.testing.assert_array_equal(file["train_images"], smoke.splits["train"].images)
    np.testing.assert_array_equal(matlab_file["triangles"], numpy_file["triangles"] + 1)
    assert ".npz or .mat" in eitrbf("dataset", "--out", "set.csv", code=2)


def test_a_subset_has_the_frames_of_the_whole_split(configured):
    dataset = simulate("data=tank", "data.train=100", "data.test=30", "subset=10")
    whole, first = (next(dataset.blocks("test", count)).frames for count in (None, 10))
    np.testing.assert_array_equal(first, whole[:10])
    assert evaluate(configured("mean"), dataset).scores[0]["frames"] == 10
