"""The forward model as the classical methods see it: from a coarse image to a whitened frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from eitrbf.instruments.instrument import Scaling
from eitrbf.models.task import Task
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.overlap import transfer_matrix


@dataclass(frozen=True, eq=False)
class Linearisation:
    """`model` has a mesh that resolves the electrodes. The unknowns live on `mesh`."""

    model: ForwardModel
    mesh: Mesh
    image_mesh: Mesh
    scaling: Scaling
    whitening: np.ndarray  # (M, R): frame @ whitening has independent noise of equal size

    @classmethod
    def of(cls, task: Task) -> Self:
        geometry = task.geometry
        meshes = geometry.coarse_mesh, geometry.image_mesh
        return cls(geometry.simulator, *meshes, task.instrument.scaling, task.whitening.signal)

    @cached_property
    def to_fine(self) -> sparse.csr_array:
        return transfer_matrix(self.mesh, self.model.mesh)

    @cached_property
    def to_image(self) -> sparse.csr_array:
        return transfer_matrix(self.mesh, self.image_mesh)

    @cached_property
    def homogeneous(self) -> tuple[np.ndarray, np.ndarray]:
        """`at` conductivity 1."""
        return self.at(np.ones(len(self.mesh.triangles)))

    def at(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The frame (M,) of a conductivity (E,), and the derivative (R, E) of that frame whitened."""
        conductivity = self.to_fine @ image
        voltages = self.model.voltages(conductivity)
        slope = self.scaling.slope(voltages, self.model.jacobian(conductivity) @ self.to_fine)
        return self.scaling(voltages), self.whitening.T @ slope
