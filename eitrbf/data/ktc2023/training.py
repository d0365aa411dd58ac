"""Simulated scenes to train on."""

import numpy as np

from eitrbf.data.ktc2023.scattering import Scattering
from eitrbf.data.ktc2023.shapes import draw_scene
from eitrbf.data.ktc2023.tank import Tank

MASK_SIDE = 32  # The network's images are smooth, so more pixels would only cost time.


def simulate(tank: Tank, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """The "changes" of resistance (count, 528) and the "masks" (count, 2, 32, 32) of random scenes."""
    scenes = [draw_scene(rng) for _ in range(count)]
    return {
        "changes": np.array([Scattering(tank, scene).change for scene in scenes]),
        "masks": np.array([scene.masks(MASK_SIDE) for scene in scenes], np.float32),
    }
