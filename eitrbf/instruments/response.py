"""The change that a simulated tank shows for given objects, or for an image of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from eitrbf.instruments.tank import relative_change
from eitrbf.instruments.usual_changes import UsualChanges, usual_changes
from eitrbf.phantoms.contrast import from_strength, paint_mixed
from eitrbf.physics.empty_body import empty_body
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.overlap import transfer_matrix


@dataclass(frozen=True, eq=False)
class Response:
    """Both methods give what `relative_change` does: the changes (n, M) and the factors (n,)."""

    simulator: ForwardModel
    mesh: Mesh  # Of the images.
    is_disc: bool

    @property
    def usual(self) -> UsualChanges:
        return usual_changes(self.simulator.protocol, empty_body(self.simulator, self.is_disc))

    def to_phantoms(self, phantoms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._to(paint_mixed(phantoms, self.simulator.mesh))

    def to_images(self, contrasts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For images (n, E). A paler triangle counts as partly filled with the image's strongest resistor."""
        deepest = contrasts.min(axis=1, keepdims=True).clip(-1, 0)
        strengths = np.where(contrasts > 0, contrasts, contrasts / (2 + deepest))
        return self._to(from_strength(strengths @ self._to_simulator))

    def _to(self, conductivities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return relative_change(self.simulator.voltages(conductivities), self._empty, self.usual.expected)

    @cached_property
    def _to_simulator(self) -> sparse.csc_array:
        return transfer_matrix(self.mesh, self.simulator.mesh).T.astype(np.float32)

    @cached_property
    def _empty(self) -> np.ndarray:
        return self.simulator.voltages(np.ones(len(self.simulator.mesh.triangles)))
