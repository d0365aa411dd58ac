"""Awkward simulated files with a known answer, and recordings from several laboratories."""

from functools import partial

import numpy as np
import pytest

from eitrbf import read_frames, reconstruct
from eitrbf.physics.regions import find_regions

ROD = (0.45, 0.25)


@pytest.fixture
def image(tank_runs):
    return partial(reconstruct, runs_dir=tank_runs)


@pytest.fixture
def awkward(outside_data, image):
    def imaged(name, **pattern):
        (path,) = (outside_data / "awkward").glob(f"{name}.*")
        empty = path.with_name(f"{name}_empty.csv")
        paths = path, empty if empty.exists() else path.with_name("empty.csv")
        if pattern:  # Each pattern needs a fit of its own.
            return image(*(read_frames(each, **pattern) for each in paths), settings=["data.train=1500"])
        return image(*paths)

    return imaged


@pytest.mark.parametrize(
    ("name", "pattern", "place", "words"),
    [
        ("bad_first_frame", {}, ROD, ["fair"] + ["good"] * 9),
        ("brief_object", {}, ROD, ["good"] * 4 + ["unchanged"] * 6),
        ("dropouts", {}, ROD, ["unchanged", "unusable", "unusable", "good", "unchanged"]),
        ("polar", {}, ROD, ["good"]),
        ("channel_gains", {}, ROD, ["good"]),
        ("labelled", {}, ROD, ["good"] * 3),
        ("marked_blocks", {}, ROD, ["good"] * 3),
        ("two_frames_with_time", {}, ROD, ["good"] * 2),
        ("skip4_magnitudes", {"drive_skip": 4, "sense_skip": 4}, (0.7, 0), ["good"]),
        ("opposite_magnitudes", {"drive_skip": 7}, ROD, ["good"]),
    ],
)
def test_rods(lab, awkward, name, pattern, place, words):
    result = awkward(name, **pattern)
    shown = result.conductivity[result.quality.most_changed]
    np.testing.assert_allclose(lab.centre(result.mesh, shown, 1), place, atol=0.03)
    assert result.quality.words.tolist() == words


def test_gels_and_swapped_leads(awkward):
    assert awkward("weak_resistor").conductivity.min() == pytest.approx(0.5, abs=0.1)
    assert awkward("weak_conductor").conductivity.max() == pytest.approx(1.5, abs=0.15)
    assert "Leads 3 and 4" in awkward("swapped_leads").quality.verdict


def test_tanks(outside_data, image):
    ottawa = partial(read_frames, outside_data / "recordings/ottawa/round_tank.mat")
    manchester = outside_data / "recordings/manchester"
    for frames, empty, places in [
        (ottawa("glass"), ottawa("empty"), [0.24 + 0.24j]),
        (ottawa("metal"), ottawa("empty"), [-0.38 + 0.31j]),
        (manchester / "metal_2_90.txt", manchester / "water_1.txt", [-0.55, 0.5j]),
    ]:
        result = image(frames, empty)
        regions = find_regions(result.conductivity - 1, result.mesh, 0.35)
        np.testing.assert_allclose(np.sort(regions.centres[regions.areas > 0]), places, atol=0.1)
        assert result.quality.words[0] in ("good", "fair")


@pytest.mark.parametrize(
    ("name", "count", "frames_per_breath"),
    [
        ("sheffield_pigs/1-control.RAW", 241, 4.1),
        ("goe_mf/pig_44hz.get", 550, 44 * 60 / 14.5),
        ("goe_mf/neonate.get", 220, None),
        ("draeger/chest.eit", 60, None),
    ],
)
def test_chests(outside_data, name, count, frames_per_breath):
    frames = read_frames(outside_data / "recordings" / name)
    assert frames.voltages.shape == (count, 208)
    mean = frames.voltages.mean(axis=0)
    assert np.median(np.abs(mean / mean[frames.protocol.reciprocals] - 1)) < 0.1
    if frames_per_breath:
        spectrum = np.abs(np.fft.rfft((frames.voltages / mean - 1).mean(axis=1)))
        assert count / spectrum.argmax() == pytest.approx(frames_per_breath, rel=0.05)
