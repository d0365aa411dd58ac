"""The command, and the examples of its manual page."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from eitrbf import Mesh
from eitrbf.cli.main import main

MANUAL = (Path(__file__).parents[2] / "docs/measurements.md").read_text(encoding="utf-8")
BASIC = ["reconstruct", "target.csv", "--reference", "empty.csv", "--out", "images"]


@pytest.fixture(autouse=True)
def bench(lab, tank_runs, tmp_path, monkeypatch):
    """A working folder with the files that the manual names."""
    monkeypatch.chdir(tmp_path)
    tank_runs.mkdir(exist_ok=True)
    Path("runs").symlink_to(tank_runs)
    empty, rod = lab.frame(), lab.frame(lab.PLASTIC)
    np.savetxt("empty.csv", empty)
    np.savetxt("target.csv", rod)
    np.savetxt("both.csv", np.column_stack([empty, rod]), delimiter=",")
    savemat("series.mat", {"empty": empty, "rod": np.column_stack([rod, lab.frame(lab.METAL), empty])})


def test_the_manuals_commands(lab, capsys):
    commands = "".join(re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL)).splitlines()
    assert len(commands) == 3
    for command in commands:
        arguments = shlex.split(command)[1:]
        assert main(arguments) == 0
        assert re.search(
            r"(?s)fixed order.*Reciprocity error.*Dead channels.*explains", capsys.readouterr().out
        )
        with np.load(Path(arguments[-1], "conductivity.npz")) as saved:
            assert ("uncertainty" in saved) == ("noser" not in command)
            place = lab.centre(Mesh(saved["nodes"], saved["triangles"]), saved["conductivity"][0], -1)
        np.testing.assert_allclose(place, lab.PLASTIC[:2], atol=0.05)

    with Image.open("images/image.png") as picture:
        red, _, blue = np.asarray(picture.convert("RGB"), int)[:, : picture.width // 2].transpose(2, 0, 1)
        assert picture.width == 2 * 760  # The uncertainty is on the right.
    rows, columns = np.nonzero((blue - red)[:, : int(0.8 * red.shape[1])] > 60)
    assert (
        rows.mean() < 0.42 * len(red) and columns.mean() > 0.48 * red.shape[1]
    )  # Blue, up and to the right.
    with Image.open("film/animation.gif") as film:
        assert film.n_frames == 3


def test_the_manuals_python(lab):
    (code,) = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    names = {}
    exec(code, names)
    np.testing.assert_allclose(names["most_resistive"][0], lab.PLASTIC[:2], atol=0.2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("both.csv --reference both.csv", "--reference-frame 1 --frame 2"),
        ("target.csv --reference series.mat", "--reference-variable"),
        ("target.csv", "holds one frame"),
        ("both.csv --frames-in rows", "whole frames in rows"),
        ("target.csv --reference absent.csv", "no such file"),
        ("target.csv --reference empty.csv --model absent.npz", "absent.npz"),
        ("target.csv --reference empty.csv --drive-skip -1", "drive_skip"),
        ("target.csv --reference empty.csv --drive-skip 40", "--drive-skip 0"),
        ("target.csv --reference empty.csv --out empty.csv/images", "cannot write to --out"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(capsys, arguments, message):
    assert main(["reconstruct", "--out", "images", *arguments.split()]) != 0
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1
    assert not Path("images").exists()


def test_a_failure_while_writing_keeps_the_old_results(monkeypatch):
    def full_disk(*_):
        raise OSError("no space left")

    assert main(BASIC) == 0
    before = {path.name: path.read_bytes() for path in Path("images").iterdir()}
    monkeypatch.setattr("eitrbf.report.reconstruction.save_animation", full_disk)
    assert main(["reconstruct", "both.csv", *BASIC[2:]]) != 0
    assert {path.name: path.read_bytes() for path in Path("images").iterdir()} == before


def test_a_chosen_frame_is_imaged_against_the_mean_of_all():
    def images(*options):
        assert main(["reconstruct", "series.mat", "--variable", "rod", "--out", "images", *options]) == 0
        with np.load("images/conductivity.npz") as saved:
            return saved["conductivity"]

    np.testing.assert_allclose(images("--frame", "2"), images()[1:2], atol=1e-3)
    np.testing.assert_allclose(
        images("--reference-frame", "3"), images("--reference-variable", "empty"), atol=1e-3
    )
