"""The forward model seen from an image mesh."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.overlap import transfer_matrix


@dataclass(frozen=True, eq=False)
class Linearisation:
    """`model` has a mesh that resolves the electrodes; images live on the coarser `mesh`.

    With `normalize`, frames have lost their scale, so what is linearised is V / ‖V‖.
    """

    model: ForwardModel
    mesh: Mesh
    normalize: bool = False

    @cached_property
    def to_fine(self) -> sparse.csr_array:
        return transfer_matrix(self.mesh, self.model.mesh)

    @cached_property
    def homogeneous(self) -> tuple[np.ndarray, np.ndarray]:
        """The frame and Jacobian at conductivity 1."""
        return self.at(np.ones(len(self.mesh.triangles)))

    def at(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The frame (M,) of an image (E,), and its derivative (M, E)."""
        conductivity = self.to_fine @ image
        frame, jacobian = self.model.voltages(conductivity), self.model.jacobian(conductivity) @ self.to_fine
        if not self.normalize:
            return frame, jacobian
        norm = np.linalg.norm(frame)
        unit = frame / norm
        return unit, (jacobian - np.outer(unit, unit @ jacobian)) / norm
