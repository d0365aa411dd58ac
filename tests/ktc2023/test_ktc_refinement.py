import numpy as np
import pytest

from eitrbf import ring_mesh
from eitrbf.datasets.ktc2023 import simulate_scenes
from eitrbf.instruments.ktc2023.electronics import MEANS, Electronics, symmetric
from eitrbf.instruments.ktc2023.patterns import level_mask
from eitrbf.instruments.ktc2023.whitening import Whitener
from eitrbf.metrics.ktc_score import ktc_score, segmentation
from eitrbf.models.shape_fit.decision import best_image
from eitrbf.models.shape_fit.predictor import fit_shapes
from eitrbf.phantoms.scenes import EMPTY, disc
from eitrbf.physics.outlines import METAL, PLASTIC
from eitrbf.physics.scattering import Scattering

# The plastic lies next to the electrodes that level 7 lacks.
PAIR = disc(PLASTIC, 0, -0.5 + 0.35j, 0.2) + disc(METAL, 0, 0.3 - 0.2j, 0.25)
BLIND = np.zeros((64, 64))


@pytest.fixture(scope="module")
def whitener():
    electronics = Electronics(MEANS)
    changes = simulate_scenes(electronics.tank, ring_mesh(2), 300, np.random.default_rng(0))["changes"]
    return Whitener.of(electronics, changes)


def observe(whitener, scene, loudness=1, scale=1):
    noise, electronics, rng = whitener.errors, whitener.electronics, np.random.default_rng(1)
    change = Scattering(electronics.tank, scene).change
    frame = electronics.frame(scale * (electronics.tank.resistance + symmetric(change)))
    for patterns in (noise.flaws(change), noise.drift[:, 1:]):
        frame += loudness * patterns @ rng.standard_normal(patterns.shape[1])
    return whitener.observe(frame - electronics.empty_frame, level_mask(7)), change


@pytest.mark.parametrize(("loudness", "scale"), [(1, 1), (1, 0.9), (4, 1)])
def test_whitened_errors_have_unit_variance_despite_drift_and_extra_noise(whitener, loudness, scale):
    observation, change = observe(whitener, PAIR, loudness, scale)
    assert np.std(observation.values - observation.design @ change) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("scene", [PAIR, EMPTY], ids=["pair", "empty"])
def test_the_search_finds_the_scene_with_no_hint_from_the_network(whitener, scene):
    observation, _ = observe(whitener, scene)
    tank, rng = whitener.electronics.tank, np.random.default_rng(0)
    image, residual = fit_shapes(tank, observation, BLIND, 40, True, rng)
    plastic, metal = scene.masks(256)
    assert ktc_score(segmentation(metal - plastic), segmentation(image)) > 0.8
    assert residual < 1.25


def test_a_class_that_few_scenes_hold_is_left_out():
    classes = segmentation(best_image([PAIR] + 3 * [PAIR.without(0)], 256))
    assert not (classes == PLASTIC).any()
    assert 4 * np.mean(classes == METAL) == pytest.approx(np.pi * 0.25**2, rel=0.03)
