import numpy as np
import pytest

from eitrbf.data.ktc2023.files import level_mask
from eitrbf.data.ktc2023.instrument import MEANS, Instrument, symmetric
from eitrbf.data.ktc2023.noise import Noise
from eitrbf.data.ktc2023.scattering import Scattering
from eitrbf.data.ktc2023.shapes import EMPTY, METAL, PLASTIC, disc
from eitrbf.data.ktc2023.training import simulate
from eitrbf.evaluation.ktc_score import ktc_score, mask_similarity
from eitrbf.models.ktc2023.decision import best_segmentation
from eitrbf.models.ktc2023.network import classify
from eitrbf.models.ktc2023.refine import refine
from eitrbf.models.ktc2023.whitening import Whitener

# The plastic lies next to the electrodes that level 7 lacks.
PAIR = disc(PLASTIC, 0, -0.5 + 0.35j, 0.2) + disc(METAL, 0, 0.3 - 0.2j, 0.25)
BLIND = np.zeros((2, 64, 64))


@pytest.fixture(scope="module")
def whitener():
    instrument = Instrument(MEANS)
    changes = simulate(instrument.tank, 300, np.random.default_rng(0))["changes"]
    return Whitener(Noise(instrument), level_mask(7), changes)


def observe(whitener, scene, loudness=1, scale=1):
    noise, instrument, rng = whitener.noise, whitener.noise.instrument, np.random.default_rng(1)
    change = Scattering(instrument.tank, scene).change
    frame = instrument.frame(scale * (instrument.tank.resistance + symmetric(change)))
    for patterns in (noise.flaws(change), noise.drift[:, 1:]):
        frame += loudness * patterns @ rng.standard_normal(patterns.shape[1])
    return whitener.observe(frame - instrument.empty_frame), change


@pytest.mark.parametrize(("loudness", "scale"), [(1, 1), (1, 0.9), (4, 1)])
def test_whitened_errors_have_unit_variance_despite_drift_and_extra_noise(whitener, loudness, scale):
    observation, change = observe(whitener, PAIR, loudness, scale)
    assert np.std(observation.values - observation.design @ change) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("scene", [PAIR, EMPTY], ids=["pair", "empty"])
def test_the_search_finds_the_scene_with_no_hint_from_the_network(whitener, scene):
    observation, _ = observe(whitener, scene)
    tank, rng = whitener.noise.instrument.tank, np.random.default_rng(0)
    steps, residual = refine(tank, observation, BLIND, 40, mask_similarity, rng)
    assert ktc_score(classify(scene.masks(256)), steps["final"]) > 0.8
    assert residual < 1.25


def test_a_class_that_few_scenes_hold_is_left_out():
    segmentation = best_segmentation([PAIR] + 3 * [PAIR.without(0)], mask_similarity, 256)
    assert not (segmentation == PLASTIC).any()
    assert 4 * np.mean(segmentation == METAL) == pytest.approx(np.pi * 0.25**2, rel=0.03)
