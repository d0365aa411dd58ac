"""The physics of scenes in KTC2023's tank, whose frames are more exact than any mesh that we can afford."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from eitrbf.instruments.instrument import Observation
from eitrbf.instruments.ktc2023.whitening import Whitener
from eitrbf.models.shape_fit.model_error import Errors
from eitrbf.phantoms.contrast import Quantity
from eitrbf.phantoms.scenes import scene_image
from eitrbf.physics.disc_pixels import pixel_centres
from eitrbf.physics.empty_disc import ELECTRODES, PAIRS, EmptyDisc
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.outlines import LOG_CONTRAST, Scene
from eitrbf.physics.scattering import Scattering

_SPECKS = pixel_centres(24)[np.abs(pixel_centres(24)) < 0.85]
# Of resistance: the usual drift of an electrode's own, and of that between it and the next.
_OWN_DRIFT = 0.01
_NEIGHBOUR_DRIFT = 0.001
_LEAST_ERROR = 0.01  # Real objects are not flat or uniform.


@dataclass(frozen=True, eq=False)
class BoundaryElements:
    """A `Physics` whose signals are changes of the resistance matrix."""

    whitener: Whitener
    volts: float  # In one unit of a frame.
    mesh: Mesh
    _solved: dict[bytes, Scattering] = field(default_factory=dict, init=False)  # The scenes of the last call.

    @property
    def quantity(self) -> Quantity:
        return "classes"

    @property
    def empty(self) -> np.ndarray:
        return np.zeros(len(PAIRS[0]))

    @cached_property
    def errors(self) -> Errors:
        apart = PAIRS[1] - PAIRS[0]
        sizes = _OWN_DRIFT * (apart == 0) + _NEIGHBOUR_DRIFT * np.isin(apart, [1, ELECTRODES - 1])
        return Errors(_SPECKS, self._tank.sensitivity(_SPECKS), np.diag(sizes)[sizes > 0], _LEAST_ERROR)

    def observe(self, frame: np.ndarray, missing: np.ndarray) -> Observation:
        return self.whitener.observe(frame * self.volts, ~missing)

    def signals(self, scenes: Scene) -> np.ndarray:
        self._solved.clear()
        signals = np.full((len(scenes), len(self.empty)), np.nan)
        for row, scene in enumerate(scenes.each()):
            if solved := self._solve(scene):
                signals[row] = solved.change
        return signals

    def slopes(self, scenes: Scene, signals: np.ndarray, free: np.ndarray) -> np.ndarray:
        slopes = np.zeros((*free.shape, len(self.empty)))
        for row, scene in enumerate(scenes.each()):
            if solved := self._solve(scene):
                slopes[row, scenes.labels[row] > 0] = solved.derivatives().reshape(
                    len(scene), *slopes.shape[2:]
                )
        return slopes[free]

    def mesh_errors(self, scenes: Scene) -> np.ndarray:
        return np.zeros((len(scenes), len(self.empty)))

    def images(self, scenes: Scene) -> np.ndarray:
        return np.array([scene_image(scene, self.mesh) for scene in scenes.each()])

    def changes(self, images: np.ndarray) -> np.ndarray:
        return images

    def _solve(self, scene: Scene) -> Scattering | None:
        """None where the boundary elements cannot be trusted."""
        key = scene.labels.tobytes() + scene.sides.tobytes() + scene.values.tobytes()
        if key not in self._solved:
            if (scene.values[:, LOG_CONTRAST] > -0.5).any() or not scene.fits(wall=0.98, gap=0.005):
                return None
            self._solved[key] = Scattering(self._tank, scene)
        return self._solved[key]

    @property
    def _tank(self) -> EmptyDisc:
        return self.whitener.electronics.tank
