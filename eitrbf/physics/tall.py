"""A body that is tall against its ring of electrodes, as a chest is, so that the current spreads up and down.

The conductivity does not change with z, and the electrodes lie halfway up a body of height H. Then the potential is a
sum of waves u_n(x, y) cos(k_n z), with k_n = 2πn / H, and each solves a flat problem:

    −∇·(σ∇u_n) + k_n² σ u_n = 0,    V = (V_0 + 2 V_1 + 2 V_2 + ...) / H.

Each triangle has four coefficients: the conductance of each side, and that to the ground, k² σ × its area. As they hold
all of its shape, every phantom of a batch can have a body of another shape.
"""

import numpy as np
from numpy.typing import ArrayLike

from eitrbf.physics.assembly import Terms, block_terms
from eitrbf.physics.electrodes import Electrodes
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.protocol import Protocol
from eitrbf.threads import kernel

HEIGHT = 4.0  # In radii.
# Each wave's n and its weight. The last two stand for n = 3 and 4 and for all the rest. The first is not quite 0,
# which would leave the potential with no ground.
_WAVES = ((0.002, 1.0), (1.0, 2.0), (2.0, 2.0), (3.4, 4.0), (6.0, 8.0))
_SIDES = np.array([[0, 1, -1], [-1, 0, 1], [1, -1, 0]])  # The ends of the side opposite each corner.
_BLOCKS = np.array([*(np.outer(ends, ends) for ends in _SIDES), np.eye(3) / 3])


class TallModel(ForwardModel):
    """Conductivities are relative to the `background` (E,)."""

    def __init__(
        self, mesh: Mesh, electrodes: Electrodes, protocol: Protocol, background: np.ndarray
    ) -> None:
        self.background = background
        super().__init__(mesh, electrodes, protocol)

    def voltages_of(self, nodes: np.ndarray, conductivities: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """(n, M), for bodies with their own nodes (n, N, 2), whole conductivities (n, E) and heights (n,)."""
        return self._summed(
            self._coefficients(nodes, conductivities), self._impedances(None, len(nodes)), heights
        )

    def unit_responses(
        self, conductivity: ArrayLike, contact_impedance: ArrayLike | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each wave adds five components: its gradient, and k u at each corner. The weights are in them."""
        whole = self._checked(conductivity, batch=False) * self.background
        (coefficients,) = self._coefficients(self.mesh.nodes[None], whole[None])
        impedance = self._impedances(contact_impedance, 1)
        fields = []
        resistances = np.zeros((len(self.electrodes),) * 2)
        for n, weight in _WAVES:
            k = 2 * np.pi * n / HEIGHT
            at_corners, own = self._potentials((coefficients * [[1], [1], [1], [k**2]]).ravel(), impedance)
            components = np.vstack(
                [self._gradients(at_corners), k / np.sqrt(3) * at_corners.transpose(1, 2, 0)]
            )
            fields.append(components * np.sqrt(weight / HEIGHT * self.background))
            resistances += weight / HEIGHT * own
        return np.vstack(fields), resistances

    def _terms(self) -> tuple[Terms, int]:
        blocks = np.broadcast_to(_BLOCKS[:, None], (len(_BLOCKS), len(self.mesh.triangles), 3, 3))
        return block_terms(self.mesh, self.electrodes, blocks), len(self.electrodes)

    def _fill(self, voltages: np.ndarray, conductivities: np.ndarray, impedance: np.ndarray) -> None:
        nodes = np.tile(self.mesh.nodes, (len(voltages), 1, 1))
        coefficients = self._coefficients(nodes, conductivities * self.background)
        voltages[:] = self._summed(coefficients, impedance, np.full(len(voltages), HEIGHT))

    def _coefficients(self, nodes: np.ndarray, conductivities: np.ndarray) -> np.ndarray:
        arrays = (np.require(array, float, ["C", "W"]) for array in (nodes, conductivities))
        return _conductances(self.mesh.triangles, *arrays)

    def _summed(self, coefficients: np.ndarray, impedance: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """Overwrites the coefficients (n, 4, E)."""
        to_ground = coefficients[:, 3] * (2 * np.pi / heights[:, None]) ** 2
        voltages = np.zeros((len(heights), len(self.protocol)))
        wave = np.empty_like(voltages)
        for n, weight in _WAVES:
            np.multiply(to_ground, n**2, out=coefficients[:, 3])
            self._solve(coefficients.reshape(len(heights), -1), impedance, wave, np.empty(0))
            voltages += weight * wave
        return voltages / heights[:, None]


@kernel
def _conductances(triangles: np.ndarray, nodes: np.ndarray, conductivities: np.ndarray) -> np.ndarray:
    """(n, 4, E): σ cot(θ) / 2 for the side opposite each angle θ, and σ × the area."""
    found = np.empty((len(nodes), 4, len(triangles)))
    for n in range(len(nodes)):
        for e in range(len(triangles)):
            a, b, c = triangles[e, 0], triangles[e, 1], triangles[e, 2]
            ux, uy = nodes[n, b, 0] - nodes[n, a, 0], nodes[n, b, 1] - nodes[n, a, 1]
            vx, vy = nodes[n, c, 0] - nodes[n, a, 0], nodes[n, c, 1] - nodes[n, a, 1]
            area = abs(ux * vy - uy * vx) / 2
            scale = conductivities[n, e] / (4 * area)
            product = ux * vx + uy * vy
            found[n, 0, e] = scale * product
            found[n, 1, e] = scale * (ux * ux + uy * uy - product)
            found[n, 2, e] = scale * (vx * vx + vy * vy - product)
            found[n, 3, e] = conductivities[n, e] * area
    return found
