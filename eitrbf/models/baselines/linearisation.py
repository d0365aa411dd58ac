"""The forward model as the classical methods see it: from a coarse image to a whitened frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from eitrbf.datasets.dataset import Dataset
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
    def of(cls, source: Task | Dataset) -> Self:
        geometry = source.geometry
        instrument = source.instrument
        whitening = instrument.whitening(geometry.reference, geometry.protocol).signal
        return cls(
            geometry.simulator, geometry.coarse_mesh, geometry.image_mesh, instrument.scaling, whitening
        )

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
        frame, slope = frame_and_slope(self.model, self.scaling, self.to_fine, image)
        return frame, self.whitening.T @ slope


def frame_and_slope(
    model: ForwardModel, scaling: Scaling, to_fine: sparse.csr_array, image: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The frame (M,) and its derivative (M, E), at a conductivity (E,) that `to_fine` puts on the model's mesh."""
    conductivity = to_fine @ image
    voltages = model.voltages(conductivity)
    return scaling(voltages), scaling.slope(voltages, model.jacobian(conductivity) @ to_fine)
