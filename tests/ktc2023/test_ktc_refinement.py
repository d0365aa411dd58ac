import numpy as np
import pytest

from eitrbf import ring_mesh
from eitrbf.datasets.ktc2023 import simulate_scenes
from eitrbf.instruments.ktc2023.electronics import MEANS, Electronics, symmetric
from eitrbf.instruments.ktc2023.patterns import level_mask
from eitrbf.instruments.ktc2023.whitening import Whitener
from eitrbf.metrics.ktc_score import ktc_score, segmentation
from eitrbf.models.baselines.mean import Constant
from eitrbf.models.shape_fit.boundary_elements import BoundaryElements
from eitrbf.models.shape_fit.decision import best_image
from eitrbf.models.shape_fit.predictor import ShapeSampler
from eitrbf.phantoms.scenes import disc, draw_objects
from eitrbf.physics.disc_pixels import smooth_pixels
from eitrbf.physics.outlines import METAL, PLASTIC
from eitrbf.physics.scattering import Scattering

# The plastic lies next to the electrodes that level 7 lacks.
PAIR = disc(PLASTIC, -0.5 + 0.35j, 0.2) + disc(METAL, 0.3 - 0.2j, 0.25)


@pytest.fixture(scope="module")
def whitener():
    electronics = Electronics(MEANS)
    changes = simulate_scenes(electronics.tank, ring_mesh(2), 300, np.random.default_rng(0))["changes"]
    return Whitener.of(electronics, changes)


def measure(whitener, scene, loudness=1, scale=1):
    noise, electronics, rng = whitener.errors, whitener.electronics, np.random.default_rng(1)
    change = Scattering(electronics.tank, scene).change
    frame = electronics.frame(scale * (electronics.tank.resistance + symmetric(change)))
    for patterns in (noise.flaws(change), noise.drift[:, 1:]):
        frame += loudness * patterns @ rng.standard_normal(patterns.shape[1])
    return frame - electronics.empty_frame, change


@pytest.mark.parametrize(("loudness", "scale"), [(1, 1), (1, 0.9), (4, 1)])
def test_whitened_errors_have_unit_variance_despite_drift_and_extra_noise(whitener, loudness, scale):
    frame, change = measure(whitener, PAIR, loudness, scale)
    observation = whitener.observe(frame, level_mask(7))
    assert np.std(observation.values - observation.design @ change) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("scene", [PAIR, PAIR[:0]], ids=["pair", "empty"])
def test_the_search_finds_the_scene_with_no_hint_from_the_network(whitener, scene):
    mesh = ring_mesh(24)
    blind, objects = Constant(np.zeros(2304)), draw_objects(600, np.random.default_rng(0))
    sampler = ShapeSampler.of(blind, objects, BoundaryElements(whitener, 1.0, mesh), fits=30)
    found = sampler.estimate(measure(whitener, scene)[0][None], ~level_mask(7)[None])
    plastic, metal = scene.masks(256)
    assert (
        ktc_score(segmentation(metal - plastic), segmentation(smooth_pixels(found.images, mesh, 256)[0]))
        > 0.8
    )
    assert found.residuals[0] < 1.25


def test_a_class_that_few_scenes_hold_is_left_out():
    classes = segmentation(best_image([PAIR] + 3 * [PAIR[1:]], 256))
    assert not (classes == PLASTIC).any()
    assert 4 * np.mean(classes == METAL) == pytest.approx(np.pi * 0.25**2, rel=0.03)
