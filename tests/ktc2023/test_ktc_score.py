import numpy as np
import pytest
from scipy import ndimage

from eitrbf.errors import InputError
from eitrbf.metrics.ktc_score import ktc_score
from eitrbf.readers.ktc2023 import read_truth


def test_gives_the_values_of_the_official_scorer(outside_data):
    truth = read_truth(outside_data / "ktc2023/GroundTruths/true1.mat")
    guesses = [0 * truth, np.roll(truth, 10, axis=1), np.roll(truth, 10, axis=0), (3 - truth) % 3]
    expected = [0.0107847536, 0.7859590941, 0.7905720879, -0.0320219296]
    assert [ktc_score(truth, guess) for guess in guesses] == pytest.approx(expected, abs=1e-10)


def test_equals_ssim_written_with_a_gaussian_filter():
    truth, guess = np.random.default_rng(0).integers(3, size=(2, 8, 8)).repeat(32, axis=1).repeat(32, axis=2)

    def mean(image):
        blurred, weight = (
            ndimage.gaussian_filter(x, 80, mode="constant", radius=160) for x in (image, np.ones_like(image))
        )
        return blurred / weight

    def ssim(a, b):
        variances = mean(a * a) - mean(a) ** 2 + mean(b * b) - mean(b) ** 2
        above = (2 * mean(a) * mean(b) + 1e-4) * (2 * (mean(a * b) - mean(a) * mean(b)) + 9e-4)
        return np.mean(above / (mean(a) ** 2 + mean(b) ** 2 + 1e-4) / (variances + 9e-4))

    expected = np.mean([ssim(1.0 * (truth == label), 1.0 * (guess == label)) for label in (1, 2)])
    assert ktc_score(truth, guess) == pytest.approx(expected)
    assert ktc_score(truth, truth) == pytest.approx(1)


def test_refuses_images_of_different_sizes():
    with pytest.raises(InputError, match="cannot score"):
        ktc_score(np.zeros((256, 256)), np.zeros((64, 64)))
