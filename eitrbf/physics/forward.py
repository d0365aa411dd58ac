"""Voltages and their derivative under the complete electrode model."""

import numpy as np
from numpy.typing import ArrayLike

from eitrbf.arrays import positive_array
from eitrbf.errors import InputError
from eitrbf.physics import multifrontal
from eitrbf.physics.assembly import Terms, matrix_terms
from eitrbf.physics.dissection import dissect
from eitrbf.physics.electrodes import Electrodes
from eitrbf.physics.lanes import LANES
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.plan import plan_elimination
from eitrbf.physics.protocol import Protocol
from eitrbf.threads import for_blocks

_VALUES_PER_TASK = 300_000  # Conductivities that one thread takes at a time: a few milliseconds.


class ForwardModel:
    """The map from a conductivity on each of E triangles to a frame of M voltages."""

    def __init__(self, mesh: Mesh, electrodes: Electrodes, protocol: Protocol) -> None:
        if len(protocol.currents) != len(electrodes):
            raise InputError(
                f"the protocol is for {len(protocol.currents)} electrodes, not {len(electrodes)}"
            )
        self.mesh = mesh
        self.electrodes = electrodes
        self.protocol = protocol
        terms, self._ports = self._terms()
        self._plan = plan_elimination(terms, *dissect(mesh), len(mesh.nodes), self._ports)
        # We solve with the last electrode at zero. Centring each row reads potentials that sum to zero.
        self._sense = (protocol.sense - protocol.sense.mean(axis=1, keepdims=True))[:, : self._ports]
        self._currents = protocol.currents[: self._ports]
        self._readout = self._build_readout()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.mesh}, {self.protocol})"

    def voltages(self, conductivity: ArrayLike, contact_impedance: ArrayLike | None = None) -> np.ndarray:
        """(E,) -> (M,), or (n, E) -> (n, M).

        `contact_impedance`, (L,) or (n, L), replaces that of the electrodes for this call.
        """
        conductivity = self._checked(conductivity, batch=True)
        batch = np.atleast_2d(conductivity)
        impedance = self._impedances(contact_impedance, len(batch))
        voltages = np.empty((len(batch), len(self.protocol)))

        def solve(rows: slice) -> None:
            self._fill(voltages[rows], batch[rows], impedance[rows])

        for_blocks(solve, len(batch), LANES * max(1, _VALUES_PER_TASK // (LANES * batch.shape[1])))
        return voltages if conductivity.ndim == 2 else voltages[0]

    def jacobian(self, conductivity: ArrayLike, contact_impedance: ArrayLike | None = None) -> np.ndarray:
        """(M, E): dV_m/dσ_e = −∫_e ∇u·∇w, for the potentials u of m's drive and w of its sense pattern."""
        fields, _ = self.unit_responses(conductivity, contact_impedance)
        jacobian = np.empty((len(self.protocol), len(self.mesh.triangles)))
        for drive, currents in enumerate(self.protocol.currents.T):
            rows = self.protocol.drive == drive
            jacobian[rows] = self.protocol.sense[rows] @ np.einsum("cle,ce->le", fields, currents @ fields)
        jacobian *= -self.mesh.areas
        return jacobian

    def unit_responses(
        self, conductivity: ArrayLike, contact_impedance: ArrayLike | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """For a unit current into each electrode, which all of them drain evenly: the components of ∇u in each
        triangle (2, L, E), and the electrodes' potentials (L, L).
        """
        conductivity = self._checked(conductivity, batch=False)
        at_corners, resistances = self._potentials(conductivity, self._impedances(contact_impedance, 1))
        return self._gradients(at_corners), resistances

    def _terms(self) -> tuple[Terms, int]:
        """With the number of electrodes whose potential is unknown."""
        return matrix_terms(self.mesh, self.electrodes), len(self.electrodes) - 1

    def _fill(self, voltages: np.ndarray, conductivities: np.ndarray, impedance: np.ndarray) -> None:
        self._solve(conductivities, impedance, voltages, np.empty(0))

    def _potentials(self, coefficients: np.ndarray, impedance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Under those unit currents: at each triangle's corners (E, 3, L), and on the electrodes (L, L)."""
        count = len(self.electrodes)
        nodes = len(self.mesh.nodes)
        factor = np.empty(self._plan.factor_length)
        self._solve(coefficients[None], impedance, np.empty((1, len(self.protocol))), factor)
        centring = np.eye(count) - 1 / count
        potentials = np.zeros((nodes + 2 * self._ports, count))
        potentials[-self._ports :] = -centring[: self._ports]
        multifrontal.back_substitute(self._plan, factor, potentials)
        return potentials[self.mesh.triangles], centring[:, : self._ports] @ potentials[nodes : -self._ports]

    def _gradients(self, at_corners: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray((self.mesh.gradients.transpose(0, 2, 1) @ at_corners).transpose(1, 2, 0))

    def _solve(
        self, batch: np.ndarray, impedance: np.ndarray, voltages: np.ndarray, factor: np.ndarray
    ) -> None:
        # Read-only and writable arrays are different types to Numba; one type means one compilation.
        batch, impedance = (np.require(array, requirements=["C", "W"]) for array in (batch, impedance))
        multifrontal.solve(self._plan, batch, impedance, self._readout, voltages, factor)
        if not np.isfinite(voltages).all():
            raise InputError("the conductivities and contact impedances span too many orders of magnitude")

    def _build_readout(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """V_m = Σ_ij sense[m, i] R_ij currents[j, drive[m]], as a CSR matrix on the workspace."""
        value, i, j = np.nonzero(
            (self._sense != 0)[:, :, None] & (self._currents.T != 0)[self.protocol.drive, None]
        )
        row = self._ports + np.maximum(i, j)
        column = self._ports + np.minimum(i, j)
        return (
            np.searchsorted(value, np.arange(len(self.protocol) + 1)),
            self._plan.offset[-1] + multifrontal.row_start(row) + 4 * column,
            -self._sense[value, i] * self._currents[j, self.protocol.drive[value]],
        )

    def _checked(self, conductivity: ArrayLike, *, batch: bool) -> np.ndarray:
        array = positive_array(conductivity, "conductivity")
        count = len(self.mesh.triangles)
        if array.shape[-1:] != (count,) or array.ndim > (2 if batch else 1):
            wanted = f"({count},) or (n, {count})" if batch else f"({count},)"
            raise InputError(
                f"conductivity must have shape {wanted}, one for each triangle, not {array.shape}"
            )
        return array

    def _impedances(self, given: ArrayLike | None, count: int) -> np.ndarray:
        array = (
            self.electrodes.contact_impedance if given is None else positive_array(given, "contact_impedance")
        )
        shape = (count, len(self.electrodes))
        if array.shape not in ((), shape[1:], shape):
            raise InputError(f"contact_impedance must have shape {shape[1:]} or {shape}, not {array.shape}")
        return np.broadcast_to(array, shape)
