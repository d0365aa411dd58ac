"""Real measurements from several laboratories."""

from functools import partial

import numpy as np
import pytest
from scipy.io import loadmat

from eitrbf import InputError, evaluate, read_frames, reconstruct, simulate


@pytest.fixture
def files(outside_data):
    return outside_data / "user_files"


@pytest.fixture
def image(tank_runs):
    return partial(reconstruct, runs_dir=tank_runs)


def test_kit4(outside_data, configured):
    dataset = simulate("data=kit4", f"data.path={outside_data}")
    fitted = evaluate(configured("shape_fit", "model@model.start=rbf_quick"), dataset)
    classical = evaluate(configured("noser"), dataset)
    ours, noser = fitted.scores[-1], classical.scores[-1]
    assert ours["found"] == noser["found"] == 1
    assert ours["dice"] > max(0.83, noser["dice"])

    # The plastic triangle: a third harmonic round its centre, which a disc lacks.
    test, mesh = dataset.splits["test"], dataset.geometry.image_mesh
    for case, centre in {"2_1": -0.44 - 0.19j, "3_1": 0.35 - 0.29j, "4_1": 0.27 - 0.28j}.items():
        image = fitted.examples.images["test"][0, test.cases.index(case)]
        offsets = mesh.centroids @ [1, 1j] - centre
        weights = mesh.areas * -image * (np.abs(offsets) < 0.4)
        assert abs(np.average(np.sign(offsets) ** 3, weights=weights)) > 0.15


def test_resistive_objects(lab, files, image):
    matlab = files / "matlab_256/iirc_data_2006.mat"
    for frames, reference, place in [
        (files / "sciospec_16/target.eit", files / "sciospec_16/reference.eit", (0.23, 0.46)),
        (read_frames(matlab, "v_rotate", frame=1), read_frames(matlab, "v_reference"), (0.20, 0.44)),
        (files / "one_row/Vobj.csv", files / "one_row/v_ref.csv", (0, 0)),
        (files / "one_row/Vobj1.csv", files / "one_row/v_ref.csv", (0, 0)),
    ]:
        result = image(frames, reference)
        np.testing.assert_allclose(lab.centre(result.mesh, result.conductivity[0], -1), place, atol=0.07)
        assert result.quality.words[0] in ("good", "fair")


def test_complex_columns(lab, files, image):
    path = files / "complex_columns/metal_at_1_plastic_at_5.csv"
    result = image(read_frames(path, frame=2), read_frames(path, frame=1))
    for sign, electrode in ((1, 1), (-1, 5)):
        place = lab.centre(result.mesh, result.conductivity[0], sign)
        assert (result.electrodes @ place).argmax() + 1 == electrode


@pytest.mark.parametrize("folder", ["drive_per_line", "drive_per_column_xlsx"])
def test_noisy_files_are_imaged_and_called_noisy(files, image, folder):
    summary = image(*sorted((files / folder).iterdir())).summary()
    assert summary.count("rotating order") == 2 and "Quality: noisy" in summary


def test_layouts(files, outside_data):
    path = files / "one_column/PhantomA.txt"
    np.testing.assert_array_equal(read_frames(path).voltages, [np.loadtxt(path)])

    path = files / "sciospec_32_multifrequency/frame.eit"
    assert read_frames(path).voltages.shape == (10, 928)
    with pytest.raises(InputError, match="--frequency"):
        reconstruct(path, path)

    path = outside_data / "ktc2023/TrainingData/data1.mat"
    frames = read_frames(path)
    np.testing.assert_array_equal(frames.voltages[0, :28], loadmat(path)["Uel"][3:31, 0])
    assert not frames.clockwise
