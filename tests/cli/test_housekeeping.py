import io
import shutil
from pathlib import Path

import pytest

import eitrbf as package
from eitrbf import fingerprint

TINY = ["data=smoke", "data.train=40", "data.test=4", "data.triple=2", "data.image_rings=3", "test_noise=[0]"]


@pytest.fixture
def edit_source(tmp_path_factory, monkeypatch):
    """Edits a copy of the package, which the fingerprints are then taken of."""
    copy = tmp_path_factory.mktemp("source") / "eitrbf"
    shutil.copytree(Path(package.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(fingerprint, "__file__", str(copy / "fingerprint.py"))

    def edit(name):
        with (copy / name).open("a") as file:
            file.write("# An edit.\n")
        fingerprint.code_fingerprint.cache_clear()

    yield edit
    fingerprint.code_fingerprint.cache_clear()


def test_rm_shows_asks_and_deletes_only_what_was_named(eitrbf, monkeypatch):
    eitrbf("run", *TINY, "model=mean", "seed=0,1,2", "name=first ${try}")
    first, second, third = eitrbf.results().run_id.unique()
    listed = eitrbf("runs", "list")
    assert all(text in listed for text in (first, second, "finished", "first ${try}"))
    assert first not in eitrbf("runs", "list", "--filter", "params.seed = '1'")

    assert "no run 0badc0de" in eitrbf("runs", "rm", first, "0badc0de", "--yes", code=2)
    assert "say what to delete" in eitrbf("runs", "rm", "--yes", code=2)
    for answer in ("", "n\n"):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        assert first in eitrbf("runs", "rm", first[:8], code=1)
    assert eitrbf.results().run_id.nunique() == 3
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    eitrbf("runs", "rm", first[:8])

    eitrbf.store().client.delete_run(second)
    assert "deleted in the UI" in eitrbf("runs", "du")
    eitrbf("runs", "rm", "--deleted", "--yes")
    assert set(eitrbf.results().run_id) == {third}
    assert [path.name for path in Path("runs/artifacts").iterdir()] == [third]


def test_an_edit_outdates_only_what_it_can_change(eitrbf, edit_source):
    simulated = ["run", *TINY, "k=4", "lam=1"]
    from_file = ["run", "data=file", "data.path=set.npz", "model=mean"]
    eitrbf("dataset", *TINY, "--out", "set.npz")
    eitrbf(*simulated)
    eitrbf(*from_file)

    edit_source("readers/data_sets.py")
    assert "Skipping" in eitrbf(*simulated)
    assert "Skipping" not in eitrbf(*from_file)
    assert "stale" not in eitrbf("runs", "du")

    edit_source("models/rbf.py")
    usage = eitrbf("runs", "du")
    assert "stale cache (rm --stale): k-means centres" in usage
    assert "cache: simulated data: data=smoke" in usage
    eitrbf("runs", "rm", "--stale", "--yes")
    assert {path.name.split("-")[0] for path in Path("runs/cache").glob("*-*/")} == {"split"}
    assert "Skipping" not in eitrbf(*simulated)

    edit_source("physics/forward.py")
    assert "stale cache (rm --stale): simulated data" in eitrbf("runs", "du")


def test_a_tilde_is_the_home_folder(eitrbf, monkeypatch, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    eitrbf("run", *TINY, "model=mean", "runs_dir=~/runs", "report=~/report")
    eitrbf("dataset", *TINY, "--out=~/set.npz")
    eitrbf("setup", "--out=~/setup.png")
    assert "finished" in eitrbf("runs", "list", "--runs-dir=~/runs")
    assert {"runs", "report", "set.npz", "setup.png"} <= {path.name for path in home.iterdir()}
    assert not list(Path().iterdir())
