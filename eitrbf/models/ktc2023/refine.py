"""The model-based steps that follow the network."""

import numpy as np

from eitrbf.data.ktc2023.files import SIDE
from eitrbf.data.ktc2023.tank import Tank
from eitrbf.models.ktc2023.decision import Similarity, best_segmentation
from eitrbf.models.ktc2023.network import classify
from eitrbf.models.ktc2023.posterior import draw_scenes, find_modes, first_fit
from eitrbf.models.ktc2023.whitening import Observation

_FITS_PER_DRAW = 6


def refine(
    tank: Tank,
    observation: Observation,
    chances: np.ndarray,
    fits: int,
    similarity: Similarity,
    rng: np.random.Generator,
) -> tuple[dict[str, np.ndarray], float]:
    """The segmentation (256, 256) after each step, and the best fit's RMS residual in units of the noise.

    `chances` (2, side, side) is the network's image.
    """
    first = first_fit(tank, observation, chances)
    modes = find_modes(tank, observation, chances, first, fits, rng)
    scenes = draw_scenes(tank, observation, modes, 1 + fits // _FITS_PER_DRAW, rng)
    segmentations = {
        "one_fit": classify(first.scene.masks(SIDE)),
        "best_fit": classify(modes[0].scene.masks(SIDE)),
        "final": best_segmentation(scenes, similarity, SIDE),
    }
    return segmentations, float(np.sqrt(np.mean(modes[0].residual ** 2)))
