"""The KIT4 experiment on a simulated folder, and its scores against geometry."""

import numpy as np
import pytest
from scipy.io import savemat

from eitrbf import InputError, ring_mesh
from eitrbf.data.cache import Cache
from eitrbf.data.measured.settings import Kit4Data
from eitrbf.evaluation.targets import Target, read_targets, sightings
from eitrbf.experiment import kit4
from eitrbf.report.pictures import draw_gallery

HEADER = "case,kind,shape,x,y,size\n"


def test_a_folder_is_imaged_and_scored(lab, tmp_path, monkeypatch):
    monkeypatch.setattr(kit4, "_METHODS", ("rbf", "noser", "bp"))  # The other two take seconds to tune.
    unlisted = r"$\b$"
    for name, objects in {"1_0": (), "1_1": (lab.PLASTIC, lab.METAL), unlisted: (lab.METAL,)}.items():
        savemat(tmp_path / f"datamat_{name}.mat", lab.kit4(*objects))
    savemat(tmp_path / "datamat_9_9.mat", lab.kit4() | {"Uel": np.ones((16, 32))})
    rows = "1_1,resistive,circle,0.45,0.3,0.2\n1_1,conductive,circle,-0.35,-0.35,0.2\n"
    (tmp_path / "targets.csv").write_text(HEADER + rows)

    result = kit4.run(Kit4Data(path=str(tmp_path), phantoms=2000), 0, Cache())
    scores = {row["split"]: row for row in result.scores}
    assert scores.keys() == {"case_1_1", f"case_{unlisted}", "all"}
    assert result.facts["cases/refused"] == 1
    assert "dice" not in scores[f"case_{unlisted}"]
    assert scores["all"]["found"] == scores["all"]["found_noser"] == 1
    assert scores["all"]["dice"] > max(0.8, scores["all"]["dice_bp"])
    draw_gallery(result.galleries["cases"]).savefig(tmp_path / "cases.png")  # A name is not read as TeX.


def test_a_wrong_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="datamat_1_0"):
        Kit4Data(path=str(tmp_path)).input_files()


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
    [(HEADER.replace(",", ";"), "with commas"), (HEADER + "1_1,metal,circle,0,0,0.2", "line 2: kind")],
)
def test_a_bad_table_of_targets(tmp_path, text, message):
    (tmp_path / "targets.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_targets(tmp_path / "targets.csv")
