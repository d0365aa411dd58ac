"""Holds a tank's image to the physics: a few ellipses replace it where they explain the frame clearly better."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from eitrbf.instruments.response import Response
from eitrbf.instruments.usual_changes import usual_changes
from eitrbf.models.own import predict
from eitrbf.models.shape_fit.ellipses import (
    ALONG,
    ASKEW,
    CHANCE,
    INDEPENDENT,
    LOG_RADIUS,
    STRENGTH,
    Scenes,
    X,
    Y,
    fit_ellipses,
    unexplained,
)
from eitrbf.phantoms.contrast import STRONGEST, paint_contrast
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.protocol import Protocol
from eitrbf.physics.regions import Regions, find_regions
from eitrbf.progress import progress
from eitrbf.threads import row_blocks

_FRAMES_AT_A_TIME = 32
_LEVELS = (0.35, 0.15, 0.65)  # Of an image's peak. The lower joins objects, and the higher parts them.
_MOST_OBJECTS = 5
_SMOOTH_REACH = 1.6  # The radius of a smooth bump, over that of the region that it shows as.
_MODEL_ERROR = 0.03  # Of each value, and of the frame's RMS.
_AMPLITUDES = (
    0.8,
    1.25,
)  # The starting image's change may be scaled within these, since it understates metal.
# Scenes are compared as they are fitted, with so much χ² added for each parameter and for each object.
_PER_PARAMETER = 2
_PER_OBJECT = 5
_MOST_MISFIT = 0.25  # Ellipses that leave more are not what the tank holds, however the starting image does.
_CLEARLY = 1.5  # The starting image must leave so many times as much.


@dataclass(frozen=True, eq=False)
class EllipseSearch:
    start: Any  # The predictor of the starting image.
    simulator: ForwardModel
    mesh: Mesh
    scale: float  # From a frame to the relative change.

    def predict(self, frames: np.ndarray, missing: np.ndarray | None = None) -> np.ndarray:
        images = np.array(predict(self.start, frames, missing), np.float32)
        alive = np.ones(frames.shape, bool) if missing is None else ~np.asarray(missing, bool)
        for rows in progress(row_blocks(len(frames), _FRAMES_AT_A_TIME), "Fitting shapes"):
            self._improve(
                images[rows], _Frames(self.simulator.protocol, frames[rows] * self.scale, alive[rows])
            )
        return images

    @cached_property
    def _response(self) -> Response:
        return Response(self.simulator, self.mesh)

    def _improve(self, images: np.ndarray, frames: "_Frames") -> None:
        """In place."""
        before = frames.left_by(self._response.to_images(images)[0])
        worth_trying = np.flatnonzero(before > _CLEARLY * CHANCE)
        owners, scenes = _starting_scenes(images[worth_trying], self.mesh)
        if not owners.size:
            return
        owners = worth_trying[owners]

        def residuals(phantoms: np.ndarray, problems: np.ndarray) -> np.ndarray:
            return frames.residuals(self._response.to_phantoms(phantoms)[0], owners[problems])

        phantoms, squares = fit_ellipses(scenes, residuals, frames.noise[owners])
        after = unexplained(squares, frames.noise[owners])
        sizes = _PER_PARAMETER * scenes.free.sum(axis=(1, 2)) + _PER_OBJECT * scenes.free[..., X].sum(axis=1)
        scores = INDEPENDENT * np.log(after) + sizes
        bars = np.minimum(before / _CLEARLY, CHANCE + _MOST_MISFIT**2 * frames.whole)
        for frame in np.unique(owners):
            best = np.where(owners == frame, scores, np.inf).argmin()
            if after[best] < bars[frame]:
                images[frame] = paint_contrast(phantoms[best, None], self.mesh)[0]


class _Frames:
    """Measured changes (n, M), weighted by their noise and by what the model gets wrong."""

    def __init__(self, protocol: Protocol, changes: np.ndarray, alive: np.ndarray) -> None:
        usual = usual_changes(protocol)
        self.changes = changes
        noise = np.nan_to_num(usual.reciprocity.fit(changes, alive).deviation())[:, None]
        mean_square = np.mean(changes**2, axis=1, keepdims=True)
        self.weights = alive / np.sqrt(noise**2 + _MODEL_ERROR**2 * (mean_square + changes**2) + 1e-12)
        # (n,): the χ² of the noise, and of the whole change.
        self.noise = np.sum((noise * self.weights) ** 2, axis=1)
        self.whole = np.sum((changes * self.weights) ** 2, axis=1)
        # The instrument's overall gain is free. This is the direction in which it moves a frame.
        gain = (usual.expected / usual.units + changes) * self.weights
        self.gain = gain / (np.linalg.norm(gain, axis=1, keepdims=True) + 1e-300)

    def residuals(self, simulated: np.ndarray, frames: np.ndarray) -> np.ndarray:
        return self._weighted(simulated - self.changes[frames], frames)

    def left_by(self, simulated: np.ndarray) -> np.ndarray:
        """What is `unexplained` by a simulated change (n, M) of each frame, at its best amplitude."""
        frames = np.arange(len(simulated))
        own, measured = (self._weighted(each, frames) for each in (simulated, self.changes))
        amplitudes = (np.vecdot(own, measured) / (np.vecdot(own, own) + 1e-300)).clip(*_AMPLITUDES)
        return unexplained(np.sum((amplitudes[:, None] * own - measured) ** 2, axis=1), self.noise)

    def _weighted(self, changes: np.ndarray, frames: np.ndarray) -> np.ndarray:
        weighted = changes * self.weights[frames]
        return weighted - np.vecdot(weighted, self.gain[frames])[:, None] * self.gain[frames]


def _starting_scenes(images: np.ndarray, mesh: Mesh) -> tuple[np.ndarray, Scenes]:
    """The image (k,) that each comes from, and the scenes: solid circles, ellipses of any strength, and bumps."""
    parts = []
    counts_seen = []
    for level in _LEVELS:
        regions = find_regions(images, mesh, level)
        counts = regions.counts
        is_new = (counts > 0) & (counts <= _MOST_OBJECTS)
        for seen in counts_seen:
            is_new &= counts != seen
        counts_seen.append(counts)
        rows = np.flatnonzero(is_new)
        ellipses = _as_ellipses(regions)[rows]
        present = np.broadcast_to(regions.areas[rows, :_MOST_OBJECTS, None] > 0, ellipses.shape)
        parts.append((rows, ellipses, present, np.zeros(len(rows), bool)))

        circles = ellipses.copy()
        circles[..., LOG_RADIUS] += np.log(np.abs(ellipses[..., STRENGTH]).clip(1e-3)) / 2
        circles[..., [ALONG, ASKEW]] = 0
        circles[..., STRENGTH] = STRONGEST * np.sign(ellipses[..., STRENGTH])
        parts.append((rows, circles, present & (np.arange(6) <= LOG_RADIUS), np.zeros(len(rows), bool)))

        is_weak = (counts[rows] <= 2) & (np.abs(ellipses[..., STRENGTH]).max(axis=1) < 0.5)
        bumps = ellipses[is_weak]
        bumps[..., LOG_RADIUS] += np.log(_SMOOTH_REACH)
        parts.append((rows[is_weak], bumps, present[is_weak], np.ones(len(bumps), bool)))
    owners, *arrays = map(np.concatenate, zip(*parts, strict=True))
    return owners, Scenes(*arrays)


def _as_ellipses(regions: Regions) -> np.ndarray:
    """(n, _MOST_OBJECTS, 6), from regions of contrast."""
    ellipses = np.empty((*regions.areas.shape, 6))
    ellipses[..., X] = regions.centres.real
    ellipses[..., Y] = regions.centres.imag
    ellipses[..., LOG_RADIUS] = np.log(regions.areas.clip(1e-3) / np.pi) / 2
    ellipses[..., ALONG] = regions.elongations.real
    ellipses[..., ASKEW] = regions.elongations.imag
    ellipses[..., STRENGTH] = np.where(
        regions.values > 0, regions.values, regions.values / (2 + regions.values)
    )
    return ellipses[:, :_MOST_OBJECTS]
