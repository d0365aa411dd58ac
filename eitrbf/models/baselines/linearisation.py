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
from eitrbf.threads import fast_kernel

_TRIANGLES_AT_A_TIME = 96  # Their products stay in the cache.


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
        """The frame (M,) of a conductivity (E,), and the derivative (R, E) of that frame whitened.

        Voltages are linear in the P entries of the electrodes' resistance matrix, so the scaling and the
        whitening act on P columns and not on E.
        """
        fields, resistances = self.model.unit_responses(self.to_fine @ image)
        voltages = self._readout @ resistances[np.tril_indices(len(resistances))]
        by_resistance = self.whitening.T @ self.scaling.slope(voltages, self._readout)
        overlaps = self.to_fine
        slopes = _resistance_slopes(
            fields, self.model.mesh.areas, overlaps.indptr, overlaps.indices, overlaps.data, len(image)
        )
        return self.scaling(voltages), (slopes @ by_resistance.T).T

    @cached_property
    def _readout(self) -> np.ndarray:
        """(M, P): V_m = Σ_ij sense[m, i] R_ij currents[j, drive[m]], on the lower triangle of the symmetric R."""
        protocol = self.model.protocol
        currents = protocol.currents.T[protocol.drive]
        i, j = np.tril_indices(len(protocol.currents))
        return protocol.sense[:, i] * currents[:, j] + (i != j) * protocol.sense[:, j] * currents[:, i]


@fast_kernel
def _resistance_slopes(
    fields: np.ndarray,
    areas: np.ndarray,
    starts: np.ndarray,
    owners: np.ndarray,
    shares: np.ndarray,
    count: int,
) -> np.ndarray:
    """(count, P): dR_ij/dσ = −∫ ∇u_i·∇u_j over each of `count` coarse triangles, for j ≤ i.

    `fields` (components, L, fine triangles) are the ∇u. `starts`, `owners` and `shares` are `to_fine` as CSR.
    """
    components, electrodes, triangles = fields.shape
    products = np.empty((electrodes * (electrodes + 1) // 2, _TRIANGLES_AT_A_TIME))
    column = np.empty(len(products))
    slopes = np.zeros((count, len(products)))
    for first in range(0, triangles, _TRIANGLES_AT_A_TIME):
        size = min(_TRIANGLES_AT_A_TIME, triangles - first)
        products[:] = 0
        for component in range(components):
            pair = 0
            for i in range(electrodes):
                one = fields[component, i, first:]
                for j in range(i + 1):
                    other = fields[component, j, first:]
                    for k in range(size):
                        products[pair, k] += one[k] * other[k]
                    pair += 1
        for k in range(size):
            for pair in range(len(products)):
                column[pair] = areas[first + k] * products[pair, k]
            for entry in range(starts[first + k], starts[first + k + 1]):
                row = slopes[owners[entry]]
                share = shares[entry]
                for pair in range(len(products)):
                    row[pair] -= share * column[pair]
    return slopes
