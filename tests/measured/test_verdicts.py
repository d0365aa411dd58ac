"""Each frame's verdict, the checks of the reference, and series."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from benchmarks import verdicts
from eitrbf import (
    Electrodes,
    ForwardModel,
    Mesh,
    Protocol,
    read_frames,
    reconstruct,
    ring_mesh,
    ring_with_electrodes,
    skip_protocol,
)
from eitrbf.experiment import reconstruct as imaging
from eitrbf.instruments.usual_changes import usual_changes
from eitrbf.physics.empty_body import disc_at
from eitrbf.physics.regions import find_regions

PROTOCOL = skip_protocol()
BODY, RING = ring_with_electrodes(24, 16, 6.0)


@pytest.fixture
def image(tank_runs):
    return partial(reconstruct, runs_dir=tank_runs)


def noisy(frames, level=0.001):
    return frames * np.random.default_rng(0).normal(1, level, np.shape(frames))


def rod_and_empty(model):
    rod = np.where(np.hypot(*(model.mesh.centroids - (0.4, 0.2)).T) < 0.2, 100.0, 1.0)
    return noisy(model.voltages([rod, np.ones(len(rod))]))


def test_good_images_are_right_and_right_ones_are_accepted(tank_runs):
    table = pd.DataFrame([verdicts.judged(case, runs_dir=tank_runs) for case in verdicts.cases(48, seed=100)])
    wrong_among_good, accepted_among_right = verdicts.trust(table)
    assert wrong_among_good < 0.05 and accepted_among_right > 0.9
    assert (table.verdict == "good").mean() > 0.4


@pytest.mark.parametrize("leads", [(3, 4), (1, 16), (2, 11)])
def test_swapped_leads_are_named(image, leads):
    wiring = np.arange(16)
    wiring[np.subtract(leads, 1)] = np.subtract(leads[::-1], 1)
    miswired = Protocol(PROTOCOL.currents[wiring], PROTOCOL.sense[:, wiring], PROTOCOL.drive)
    result = image(*rod_and_empty(ForwardModel(BODY, RING, miswired)))
    assert result.quality.verdict.startswith("poor. Leads {} and {} seem".format(*leads))


@pytest.mark.parametrize("spoilt", [[0], [1], [0, 1]], ids=["frame", "reference", "both"])
def test_a_saturated_electrode_is_named_and_left_out(lab, image, spoilt):
    pair = noisy([lab.frame(lab.METAL), lab.frame()])
    pair[np.ix_(spoilt, PROTOCOL.electrodes_used[:, 2])] = 3 * pair.max()
    result = image(*pair)
    np.testing.assert_allclose(lab.centre(result.mesh, result.conductivity[0], 1), lab.METAL[:2], atol=0.05)
    assert "(electrode 3)" in result.summary() and result.quality.words[0] == "fair"


def test_clipped_values_are_left_out(lab, image):
    result = image(*noisy([lab.frame(lab.METAL), lab.frame()]).clip(max=0.7 * lab.frame().max()))
    np.testing.assert_allclose(lab.centre(result.mesh, result.conductivity[0], 1), lab.METAL[:2], atol=0.05)
    assert "Dead channels: 32 of 208" in result.summary()


def test_an_oval_body_is_noticed(image):
    oval = ForwardModel(
        Mesh(BODY.nodes * (1.15, 0.85), BODY.triangles), Electrodes(RING.nodes, 0.01), PROTOCOL
    )
    assert "not round" in image(*rod_and_empty(oval)).quality.verdict
    assert image(*rod_and_empty(ForwardModel(BODY, RING, PROTOCOL))).quality.verdict == "good."


def test_only_opposite_drive_and_sense_confuse_mirror_images(image):
    skips = [(0, 0), (7, 0), (0, 7), (4, 4), (7, 7)]
    assert [usual_changes(skip_protocol(16, *each)).confuses_mirror_images for each in skips] == [
        0,
        0,
        0,
        0,
        1,
    ]
    pair = rod_and_empty(ForwardModel(BODY, RING, skip_protocol(16, 7, 7)))
    frames = (read_frames(frame, drive_skip=7, sense_skip=7) for frame in pair)
    assert image(*frames, settings=["data.train=600"]).quality.words[0] == "ambiguous"


def test_a_faint_object_among_drift_is_not_poor(lab, image):
    drifted = ForwardModel(*ring_with_electrodes(32, 16, 6.25, shifts=np.arange(16) % 3 * 0.1), PROTOCOL)
    rod = np.where(np.hypot(*(drifted.mesh.centroids - (-0.4, 0.3)).T) < 0.07, 100.0, 1.0)
    result = image(noisy(drifted.voltages(rod) * 100), lab.frame())
    np.testing.assert_allclose(lab.centre(result.mesh, result.conductivity[0], 1), (-0.4, 0.3), atol=0.06)
    assert result.quality.words[0] in ("good", "fair")


def test_each_frame_keeps_its_place_and_has_its_own_verdict(lab, image, tmp_path):
    empty = lab.frame()
    series = noisy(
        [empty, np.nan * empty, 0 * empty, lab.frame(lab.METAL), empty, lab.frame((0.3, 0, 0.1, 100.0))]
    )
    result = image(read_frames(series, frame="2:", frame_rate=10), empty)
    result.save(tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as saved:
        assert saved["quality"].tolist() == ["unusable", "unusable", "good", "unchanged", "good"]
        assert np.isnan(saved["conductivity"]).all(axis=1).tolist() == [True, True, False, False, False]
        np.testing.assert_allclose(saved["time"], [0.1, 0.2, 0.3, 0.4, 0.5])
    assert "Unusable: 2 of 5 (frames 2 to 3)" in result.summary()
    assert "The picture shows frame 4" in result.summary()


def test_a_corrupt_frame_is_neither_accepted_nor_called_unchanged(lab, image):
    empty = lab.frame()
    corrupt = [np.full(208, 3.3), np.full(208, -9999), empty.clip(max=0.013), np.roll(empty, 1)]
    words = image(np.vstack([noisy([empty] * 5), *corrupt]), empty).quality.words
    assert set(words[5:]) <= {"unusable", "poor", "noisy"}


def test_a_series_is_imaged_against_the_mean_of_its_sound_values(lab, image):
    series = noisy([lab.frame((0.4, 0.3, 0.3, value)) for value in (0.8, 1.0, 1.2)])
    against_mean = image(series, series.mean(axis=0)).conductivity
    np.testing.assert_allclose(image(series).conductivity, against_mean, atol=1e-3)
    garbage = np.random.default_rng(0).permutation(series[0])
    spoilt = [np.zeros(208), np.full(208, np.nan), np.full(208, 0.15), garbage]
    with_lost = image(np.vstack([series, *spoilt])).conductivity
    np.testing.assert_allclose(with_lost[:3], against_mean, atol=1e-3)


def test_a_long_series_gets_shapes_where_the_network_fails(lab, image, monkeypatch):
    monkeypatch.setattr(imaging, "MOST_SHAPE_FITS", 1)
    monkeypatch.setattr(imaging, "_BAD_MISFIT", 0)
    series = noisy(
        [lab.frame(), lab.frame(lab.METAL), lab.frame((0.3, 0.0, 0.62, 0.01)), lab.frame(lab.METAL)]
    )
    quick, fitted, default = (
        image(series, lab.frame(), method=name) for name in ("rbf_quick", "shape_fit", None)
    )
    np.testing.assert_allclose(default.conductivity[[0, 1, 3]], quick.conductivity[[0, 1, 3]], atol=1e-3)
    np.testing.assert_allclose(default.conductivity[2], fitted.conductivity[2], atol=1e-3)
    assert "(1 frames)" in default.summary() and "is long" not in fitted.summary()


def test_the_ideal_sensitivity_is_the_solvers():
    bump = np.exp(-np.sum((BODY.centroids - (0.3, 0.2)) ** 2, axis=1) / 0.05)
    solved = ForwardModel(BODY, RING, PROTOCOL).jacobian(np.ones(len(bump))) @ bump
    ideal = disc_at(BODY.centroids @ [1, 1j], 16).sensitivity(PROTOCOL) @ (BODY.areas * bump)
    assert np.linalg.norm(ideal - solved) < 0.04 * np.linalg.norm(solved)


def test_regions_have_their_area_place_and_elongation():
    mesh = ring_mesh(60)
    x, y = mesh.centroids.T
    picture = (np.hypot(x / 0.2, (y - 0.4) / 0.4) < 1) - 0.6 * (np.hypot(x - 0.3, y + 0.5) < 0.2)
    regions = find_regions(np.array([picture, 0 * picture]), mesh, 0.5)
    assert regions.counts.tolist() == [2, 0]
    np.testing.assert_allclose(regions.areas[0, :2], [0.08 * np.pi, 0.04 * np.pi], rtol=0.02)
    np.testing.assert_allclose(regions.values[0, :2], [1, -0.6], rtol=1e-6)
    np.testing.assert_allclose(regions.centres[0, :2], [0.4j, 0.3 - 0.5j], atol=0.005)
    np.testing.assert_allclose(regions.elongations[0, :2], [-np.log(2), 0], atol=0.03)
