"""Holds a tank's image to the physics: a few ellipses replace it where they explain the frame clearly better.

A free-form image is no candidate. It explains moved electrodes as well as it does objects, and so draws them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from eitrbf.instruments.response import Response
from eitrbf.models.own import predict
from eitrbf.models.shape_fit.ellipses import CHANCE, INDEPENDENT, X, fit_ellipses, unexplained
from eitrbf.models.shape_fit.starts import likeliest_discs, starting_scenes
from eitrbf.models.shape_fit.weighted_frames import WeightedFrames
from eitrbf.phantoms.contrast import paint_contrast
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.mesh import Mesh
from eitrbf.progress import progress
from eitrbf.threads import row_blocks

_FRAMES_AT_A_TIME = 32
# Scenes are compared as they are fitted, with so much χ² added for each parameter and for each object.
_PER_PARAMETER = 2
_PER_OBJECT = 5
_MOST_MISFIT = 0.25  # Ellipses that leave more of the change are not what the tank holds.
_CLEARLY = 1.5  # The starting image must leave so many times the χ² of the ellipses that replace it.


@dataclass(frozen=True, eq=False)
class EllipseSearch:
    start: Any  # The predictor of the starting image.
    simulator: ForwardModel
    mesh: Mesh
    scale: float  # From a frame to the relative change.
    is_disc: bool = True

    def predict(self, frames: np.ndarray, missing: np.ndarray | None = None) -> np.ndarray:
        images = np.array(predict(self.start, frames, missing), np.float32)
        alive = np.ones(frames.shape, bool) if missing is None else ~np.asarray(missing, bool)
        for rows in progress(row_blocks(len(frames), _FRAMES_AT_A_TIME), "Fitting shapes"):
            measured = WeightedFrames(self._response.usual, frames[rows] * self.scale, alive[rows])
            self._improve(images[rows], measured)
        return images

    def _improve(self, images: np.ndarray, measured: WeightedFrames) -> None:
        """In place."""
        before = measured.left_by(self._response.to_images(images)[0])
        most = CHANCE + _MOST_MISFIT**2 * measured.whole
        bars = np.minimum(before / _CLEARLY, most)
        worth_trying = np.flatnonzero(bars > CHANCE)
        # An image that explains little may be no start at all, as when an object covers an electrode.
        lost = np.flatnonzero(before > most)
        discs = likeliest_discs(measured.changes[lost], self._response.usual, self.mesh)
        owners, scenes = starting_scenes(np.vstack([images[worth_trying], discs]), self.mesh)
        if not owners.size:
            return
        owners = np.append(worth_trying, lost)[owners]

        def residuals(phantoms: np.ndarray, problems: np.ndarray) -> np.ndarray:
            return measured.residuals(self._response.to_phantoms(phantoms)[0], owners[problems])

        phantoms, squares = fit_ellipses(
            scenes, residuals, measured.noise[owners], np.abs(self.mesh.nodes).max(axis=0)
        )
        left = unexplained(squares, measured.noise[owners])
        sizes = _PER_PARAMETER * scenes.free.sum(axis=(1, 2)) + _PER_OBJECT * scenes.free[..., X].sum(axis=1)
        scores = INDEPENDENT * np.log(left) + sizes
        for frame in np.unique(owners):
            best = np.where(owners == frame, scores, np.inf).argmin()
            if left[best] < bars[frame]:
                images[frame] = paint_contrast(phantoms[best, None], self.mesh)[0]

    @cached_property
    def _response(self) -> Response:
        return Response(self.simulator, self.mesh, self.is_disc)
