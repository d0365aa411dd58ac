"""The empty tank in closed form: a unit disc of conductivity 1 with perfectly conducting electrodes.

Points are complex numbers. The current density on an electrode is a short sum of T_k(x) / √(1 − x²),
whose Fourier coefficients are Bessel functions. Term 0 carries the current. The others carry none, and
take the sizes that make the potential under the electrode constant.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import linalg, special

ELECTRODES = 32
MODES = 40  # Powers of z that describe a field inside the tank.
PAIRS = np.triu_indices(ELECTRODES)  # A resistance matrix is symmetric, so these entries are all of it.
_TERMS = 3
_WALL_MODES = 1000


@dataclass(frozen=True, eq=False)
class EmptyDisc:
    """With v(z) = (Re z, Im z, Re z², ...), (2 MODES,):

    a unit current into electrode l, drained evenly by the wall, gives the potential v(z) @ fields[:, l]
    inside and resistance[:, l] on the electrodes; a unit source at ζ gives
    −ln|z − ζ| / 2π + v(z) @ reflection @ v(ζ).
    """

    resistance: np.ndarray
    fields: np.ndarray
    reflection: np.ndarray

    def sensitivity(self, points: np.ndarray) -> np.ndarray:
        """(n,) -> (n, 528): −∇u_i·∇u_j, the change of resistance for a unit of conductivity × area."""
        along_x = slopes(powers(points))
        x, y = along_x.view(float) @ self.fields, (1j * along_x).view(float) @ self.fields
        return -(x[:, PAIRS[0]] * x[:, PAIRS[1]] + y[:, PAIRS[0]] * y[:, PAIRS[1]])


def powers(points: np.ndarray) -> np.ndarray:
    """(n,) -> (n, MODES): z, z², ... Viewed as floats, a row is v(z)."""
    return np.cumprod(np.broadcast_to(points[:, None], (len(points), MODES)), axis=1)


def slopes(modes: np.ndarray) -> np.ndarray:
    """The derivatives 1, 2z, 3z², ... of `powers`."""
    return np.column_stack([np.ones(len(modes)), modes[:, :-1]]) * np.arange(1, MODES + 1)


def empty_disc(width: float, shifts: np.ndarray) -> EmptyDisc:
    """Electrodes run counter-clockwise from the top. Their `width` and `shifts` (32,) are in degrees."""
    return _empty_disc(float(width), tuple(shifts))


@lru_cache(maxsize=64)  # A calibration varies many other numbers for each change of the geometry.
def _empty_disc(width: float, shifts: tuple[float, ...]) -> EmptyDisc:
    n = np.arange(1, _WALL_MODES + 1)
    k = np.arange(_TERMS)[:, None]
    angles = np.radians(90 + 360 * np.arange(ELECTRODES) / ELECTRODES + shifts)
    profiles = 1j**k * special.jv(k, n * np.radians(width) / 2)
    densities = (profiles[:, None] * np.exp(1j * np.outer(angles, n))).reshape(-1, len(n)).view(float)
    orders = n.repeat(2)
    potentials = densities / (np.pi * orders)
    energy = potentials @ densities.T
    # The modes left out matter only to a term's energy with itself, where J_k² averages 1 / πna.
    tail = 2 / (np.pi**2 * np.radians(width) * _WALL_MODES)
    energy += tail * np.kron(k % 2 == k.T % 2, np.eye(ELECTRODES))

    fed = slice(ELECTRODES)
    free = slice(ELECTRODES, None)
    inside = potentials[:, : 2 * MODES]
    levelling = linalg.solve(energy[free, free], np.hstack([energy[free, fed], inside[free]]), assume_a="pos")
    return EmptyDisc(
        resistance=energy[fed, fed] - energy[fed, free] @ levelling[:, fed],
        fields=inside[fed].T - inside[free].T @ levelling[:, fed],
        reflection=np.diag(1 / (2 * np.pi * orders[: 2 * MODES])) - inside[free].T @ levelling[:, free],
    )
