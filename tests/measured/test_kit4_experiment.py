"""The KIT4 experiment on a simulated folder, and its scores against geometry."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from eitrbf import InputError, ring_mesh
from eitrbf.metrics.targets import sightings
from eitrbf.readers.targets import Target, read_targets

HEADER = "case,kind,shape,x,y,size\n"


def test_a_folder_is_imaged_and_scored(eitrbf, lab, kit4_folder):
    folder, unlisted = Path(shutil.copytree(kit4_folder, "kit4")), r"$\b$"  # A name is not read as TeX.
    savemat(folder / f"datamat_{unlisted}.mat", lab.kit4(lab.METAL))
    savemat(folder / "datamat_9_9.mat", lab.kit4() | {"Uel": np.ones((16, 32))})
    printed = eitrbf(
        "run", "experiment=kit4", "data.path=kit4", "data.train=2000", "model=rbf_quick,bp", "report=out"
    )
    assert "Case 9_9 is left out" in printed

    scores = pd.read_csv("out/results.csv").set_index(["model", "split"])
    ours = scores.loc["rbf_quick"]
    assert set(ours.index) == {"case_1_1", "case_1_2", f"case_{unlisted}", "all"}
    assert np.isnan(ours.dice[f"case_{unlisted}"])
    assert ours.found["all"] == ours["cases/refused"]["all"] == 1
    assert ours.dice["all"] > max(0.8, scores.dice["bp", "all"])
    for metric in ("dice", "position_distance"):  # Every column of `all` is a mean over the three objects.
        assert ours[metric]["all"] == pytest.approx(
            (2 * ours[metric]["case_1_1"] + ours[metric]["case_1_2"]) / 3
        )
    assert pd.read_csv("out/kit4.csv").Method.tolist() == ["rbf_quick", "bp"]


def test_bad_folders_and_settings_are_refused_before_any_work(eitrbf, kit4_folder):
    assert "datamat_1_0" in eitrbf("run", "data=kit4", "data.path=.", code=2)
    assert "test_noise can have no effect" in eitrbf(
        "run", "data=kit4", f"data.path={kit4_folder}", "test_noise=0.1", code=2
    )
    with (Path(shutil.copytree(kit4_folder, "kit4")) / "targets.csv").open("a") as table:
        table.write("1-2,resistive,circle,0,0,0.1\n")
    assert "line 5 names the case '1-2'" in eitrbf("run", "data=kit4", "data.path=kit4", code=2)
    assert not Path("runs").exists()


def test_sightings_of_a_known_disc():
    mesh = ring_mesh(80)
    image = 1 - 0.5 * (np.hypot(*(mesh.centroids - (0.3, 0.1)).T) < 0.2)

    def seen(kind="resistive", x=0.3, size=0.2):
        return sightings(image, mesh, [Target(case="a", kind=kind, shape="circle", x=x, y=0.1, size=size)])[0]

    assert seen(size=0.4).dice == pytest.approx(2 * 0.2**2 / (0.2**2 + 0.4**2), abs=0.01)
    assert seen(x=0.2).distance == pytest.approx(0.1, abs=0.005)
    assert seen(x=0.2).found and not seen(x=0.13).found and not seen(kind="conductive").found


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER.replace("size", "radius"), "needs a header"),
        (HEADER + "1_1,metal,circle,0,0,0.2", "line 2: kind"),
        (HEADER.replace("x", "x (m)"), "needs a header"),
        (HEADER + "1_1,resistive,circle,0,0,0.2\n" * 2, "line 3 repeats the object of line 2"),
    ],
)
def test_a_bad_table_of_targets(tmp_path, text, message):
    (tmp_path / "targets.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_targets(tmp_path / "targets.csv", ["1_1"])
