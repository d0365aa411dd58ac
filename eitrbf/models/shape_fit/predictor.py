"""The steps from a starting image to the objects that explain a frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eitrbf.errors import InputError
from eitrbf.instruments.ktc2023.whitening import Observation, Whitener
from eitrbf.models.shape_fit.decision import best_image
from eitrbf.models.shape_fit.posterior import draw_scenes, find_modes, first_fit
from eitrbf.physics.disc_pixels import blurred_onto_mesh, smooth_pixels
from eitrbf.physics.empty_disc import EmptyDisc
from eitrbf.physics.mesh import Mesh
from eitrbf.seeds import generator
from eitrbf.threads import in_processes

_FITS_PER_DRAW = 6
_START_SIDE = 64  # Pixels: enough to choose places.
_FINAL_SIDE = 256


@dataclass(frozen=True, eq=False)
class ShapeSearch:
    start: Any  # The predictor of the starting image.
    whitener: Whitener
    volts: float  # In one unit of a frame.
    mesh: Mesh
    fits: int
    average: bool
    seed: int

    def predict(self, frames: np.ndarray, missing: np.ndarray | None = None) -> np.ndarray:
        return self.search(frames, missing)[0]

    def search(self, frames: np.ndarray, missing: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The images (n, E), and each best fit's RMS residual (n,) in units of the expected error."""
        if missing is None or np.shape(missing) != frames.shape:
            raise InputError(
                f"shape_fit must be told which values were filled in: pass missing={frames.shape} booleans"
            )
        starts = smooth_pixels(self.start.predict(frames), self.mesh, _START_SIDE)
        tank = self.whitener.electronics.tank
        tasks = []
        for number, (frame, gaps, start) in enumerate(
            zip(frames, np.asarray(missing, bool), starts, strict=True)
        ):
            observation = self.whitener.observe(frame * self.volts, ~gaps)
            rng = generator(self.seed, "shape fit", number)
            tasks.append((tank, observation, start, self.fits, self.average, rng))
        pixels, residuals = zip(*in_processes(fit_shapes, tasks, "Fitting shapes"), strict=True)
        return blurred_onto_mesh(np.array(pixels), self.mesh), np.array(residuals)


def fit_shapes(
    tank: EmptyDisc,
    observation: Observation,
    start: np.ndarray,
    fits: int,
    average: bool,
    rng: np.random.Generator,
) -> tuple[np.ndarray, float]:
    """For one frame. Both the `start` and the result are pixels, with plastic at −1 and metal at 1."""
    chances = np.clip([-start, start], 0, 1)
    modes = find_modes(tank, observation, chances, first_fit(tank, observation, chances), fits, rng)
    scenes = [modes[0].scene]
    if average:
        scenes = draw_scenes(tank, observation, modes, 1 + fits // _FITS_PER_DRAW, rng)
    return best_image(scenes, _FINAL_SIDE), float(np.sqrt(np.mean(modes[0].residual ** 2)))
