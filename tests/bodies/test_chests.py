"""The tall body, simulated chests, and recordings of breathing."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from eitrbf import (
    Mesh,
    evaluate,
    read_frames,
    reconstruct,
    ring_mesh,
    ring_with_electrodes,
    simulate,
    skip_protocol,
)
from eitrbf.metrics.lungs import lung_scores
from eitrbf.physics.tall import HEIGHT, TallModel
from eitrbf.readers.breaths import find_breaths
from eitrbf.readers.change import compare, own_mean
from eitrbf.readers.recording import looks_like_a_chest

QUICK = ["data.train=3000"]


@pytest.fixture(scope="module")
def cylinder():
    mesh, electrodes = ring_with_electrodes(24, 16, 2.0, 0.1)
    return TallModel(mesh, electrodes, skip_protocol(), np.ones(len(mesh.triangles)))


@pytest.fixture(scope="module")
def chest_runs(tmp_path_factory):
    return tmp_path_factory.mktemp("chest") / "runs"


def test_a_uniform_cylinder_follows_its_bessel_series(cylinder):
    """Wave k of a point source gives Σ_m I_m(k) / (k I_m′(k)) cos mθ / 2π on the wall."""
    angles = 2 * np.pi / 16 * (np.arange(16)[:, None] - np.arange(16))
    flat = -np.log(np.abs(2 * np.sin(angles / 2)) + np.eye(16)) / np.pi
    orders = np.arange(2000)
    resistances = flat.copy()
    for k in 2 * np.pi * np.arange(1, 30) / HEIGHT:
        ratios = np.zeros(len(orders) + 1)  # I_(m+1) / I_m, by their continued fraction.
        for m in orders[::-1]:
            ratios[m] = 1 / (2 * (m + 1) / k + ratios[m + 1])
        terms = 1 / (orders + k * ratios[:-1])
        rest = np.cos(angles[..., None] * orders[1:]) @ (terms[1:] - 1 / orders[1:])
        resistances += 2 * (flat + (terms[0] / 2 + rest) / np.pi)
    expected = np.vecdot(cylinder.protocol.sense @ resistances / HEIGHT, cylinder.protocol.driven)
    np.testing.assert_allclose(cylinder.voltages(cylinder.background), expected, rtol=0.03)


def test_its_jacobian_and_its_moved_nodes(cylinder):
    rng = np.random.default_rng(0)
    background, conductivity = rng.uniform(0.5, 2, (2, len(cylinder.background)))
    nodes = cylinder.mesh.nodes * [1.2, 0.8]
    oval = TallModel(Mesh(nodes, cylinder.mesh.triangles), cylinder.electrodes, cylinder.protocol, background)
    step = 1e-4 * rng.standard_normal(len(conductivity))
    difference = (oval.voltages(conductivity + step) - oval.voltages(conductivity - step)) / 2
    np.testing.assert_allclose(
        oval.jacobian(conductivity) @ step, difference, atol=1e-5 * np.abs(difference).max()
    )
    moved = cylinder.voltages_of(nodes[None], (background * conductivity)[None], np.array([HEIGHT]))
    np.testing.assert_allclose(moved[0], oval.voltages(conductivity), rtol=1e-3)


def test_lost_regions_are_scored():
    mesh = ring_mesh(8)
    x, y = mesh.centroids.T
    regions = np.tile(1 + 2 * (x > 0) + (y < 0), (3, 1))
    truths = (regions != 4).astype(float)
    images = np.array([truths[0], np.ones(len(x)), x < 0])
    scores = lung_scores(images, truths, regions, mesh)
    np.testing.assert_allclose(scores["lost_found"], [1, 0, 1])
    np.testing.assert_allclose(scores["lost_invented"], [0, 0, 1 / 3])
    np.testing.assert_allclose(scores["side_error"], [0, 1 / 6, 1 / 3], atol=1e-9)


def test_a_network_finds_lost_lungs_where_the_mean_paints_two(configured):
    dataset = simulate("data=chest", *QUICK, "data.test=300", "data.validation=2", "test_noise=[0.001]")
    network, linear, mean = (
        pd.DataFrame(evaluate(configured(name), dataset).scores).iloc[0]
        for name in ("rbf_quick", "noser", "mean")
    )
    assert network.mse < 0.6 * linear.mse < 0.6 * mean.mse
    assert network.lost_found > 0.8 and network.lost_invented < 0.03
    assert mean.lost_found == 0


@pytest.mark.parametrize("period", [4.1, 30.0, 180.0])
@pytest.mark.parametrize("trouble", ["none", "heartbeat", "step", "drift", "pause", "gaps", "spike"])
def test_the_period_of_breathing(period, trouble):
    frames = np.arange(int(20.3 * period))
    phase = frames / period
    curve = np.sin(np.pi * phase) ** 4 + 0.02 * np.random.default_rng(0).standard_normal(len(frames))
    curve += {
        "heartbeat": 0.08 * np.sin(2 * np.pi * 5.3 * phase),
        "step": 3.0 * (phase > 9.9),
        "drift": 0.15 * phase,
        "pause": np.where((phase > 8) & (phase < 13), -curve, 0),
        "spike": 30.0 * (np.abs(phase - 7.5) < 0.2),
        "gaps": np.where(frames % 17 == 5, np.nan, 0),
    }.get(trouble, 0)
    assert find_breaths(curve, 0.02, 0.0).period == pytest.approx(period, rel=0.02)


def test_noise_is_no_breathing():
    assert not find_breaths(np.random.default_rng(0).standard_normal(500), 1.0, 0.0).ends.size


@pytest.fixture(scope="module")
def recording():
    """Ten seconds at 12 frames a second, of a round trunk that breathes 30 times a minute with its right lung alone."""
    mesh, electrodes = ring_with_electrodes(20, 16, 6.0, 0.1)
    x, y = mesh.centroids.T
    lungs = np.hypot((np.abs(x) - 0.45) / 0.33, y / 0.6) < 1
    model = TallModel(
        Mesh(mesh.nodes * [1.15, 0.87], mesh.triangles), electrodes, skip_protocol(), 1 - 0.6 * lungs
    )
    filling = np.sin(np.pi * (np.arange(120) / 24 + 0.2)) ** 2
    voltages = model.voltages(1 - 0.2 * filling[:, None] * (lungs & (x < 0)))
    return voltages * (1 + 3e-4 * np.random.default_rng(0).standard_normal(voltages.shape)), filling


def test_a_recording_from_the_command(eitrbf, recording, chest_runs):
    voltages, filling = recording
    np.save("chest.npy", np.where(np.arange(120)[:, None] == 50, np.nan, voltages))
    command = ["reconstruct", "chest.npy", "--runs-dir", chest_runs, "--set", *QUICK, "--out", "out"]
    printed = eitrbf(*command, "--data", "chest", "--frame-rate", 12)
    saved = np.load("out/conductivity.npz")
    assert "at 30.0 a minute" in printed and "for research" in printed
    assert saved["right_share"] > 0.9 and 0.35 < saved["front_share"] < 0.65
    assert saved["electrodes"][4, 0] > 1 and saved["quality"][50] == "unusable"
    assert np.corrcoef(np.delete(saved["global_curve"], 50), np.delete(filling, 50))[0, 1] > 0.99
    assert Image.open("out/animation.gif").n_frames == 120
    assert Path("out/setup.png").exists()

    assert "Pass --data chest" in eitrbf(*command, "--method", "noser")
    eitrbf(*command, "--data", "chest", "--method", "noser", "--direction", "counter-clockwise")
    assert np.load("out/conductivity.npz")["left_share"] > 0.7


def test_a_loose_electrode_is_left_out_of_every_frame(recording, chest_runs):
    voltages = recording[0].copy()
    channels = skip_protocol().electrodes_used[:, 4]
    voltages[:, channels] *= 1 + 0.3 * np.random.default_rng(0).standard_normal(
        (len(voltages), channels.sum())
    )
    result = reconstruct(voltages, data="chest", settings=QUICK, runs_dir=chest_runs)
    assert "52 of 208, left out (electrode 5)\n" in result.summary()
    assert result.breathing.breaths.period == pytest.approx(24, abs=0.4)
    assert result.breathing.shares["right"] > 0.85


def test_two_frames_a_held_breath_and_a_tank(recording, chest_runs, lab):
    def image(*frames):
        return reconstruct(*frames, data="chest", settings=QUICK, runs_dir=chest_runs)

    voltages, filling = recording
    full, empty = voltages[filling.argmax()], voltages[filling.argmin()]
    np.testing.assert_allclose(
        image(full, empty).breathing.tidal, image(empty, full).breathing.tidal, atol=0.05
    )
    held = image(empty * (1 + 3e-4 * np.random.default_rng(1).standard_normal((40, 208))))
    assert "No breath was found" in held.summary() and np.isnan(held.breathing.shares["left"])
    one_of_many = image(read_frames(voltages, frame=8), own_mean(read_frames(voltages)))
    assert one_of_many.breathing.quality is None
    assert "flat body" in image(lab.frame(lab.PLASTIC), lab.frame()).summary()


def test_real_chests(outside_data, chest_runs):
    def breathing(name, rate):
        frames = read_frames(outside_data / "recordings" / name, frame_rate=rate)
        assert looks_like_a_chest(compare(frames, own_mean(frames)))
        return reconstruct(frames, data="chest", method="rbf_quick", runs_dir=chest_runs).breathing

    for pig in (2, 1):
        before, after = (breathing(f"sheffield_pigs/{pig}-{state}.RAW", 1) for state in ("control", "injury"))
        assert before.shares["left"] - after.shares["left"] > 0.08
    assert before.breaths.period == pytest.approx(4.1, abs=0.05)
    assert 0.58 < breathing("goe_mf/neonate.get", 13).shares["right"] < 0.72
    assert breathing("goe_mf/pig_44hz.get", 44).per_minute == pytest.approx(14.5, abs=0.3)
