"""How a subject's chest differs from the standard one, and how it moves with a breath.

Both are smooth displacements of the standard mesh, so each triangle is the same part of every chest. Points are x + iy.
The displacement c z̄ᵐ bends the outline into m + 1 lobes, and c z^m slides the electrodes along it.
"""

import numpy as np

from eitrbf.physics.mesh import Mesh
from eitrbf.physics.sensor import Body

HEIGHTS = (2.5, 6.0)  # Of the trunk, in radii.
# Between subjects. The first is a range for the logarithm of depth over width; the rest are standard deviations.
_DEEPER = (-0.3, 0.4)
_LOBES = (0.02, 0.025, 0.01)  # c for m = 1, 2, 3.
_SLIDES = (0.03, 0.015)  # c for m = 2, 3.
_MISPLACED = 0.07  # Each electrode, against its distance from the next.
_KNOWN = 0.25  # The share of all these that is left where the user gave the subject's outline.
# With the deepest breath: ranges for the growth in width and depth, and the share of the deviations above.
_WIDENING = (-0.006, 0.012)
_DEEPENING = (-0.004, 0.018)
_MOVEMENT = 0.05
_RESTLESSNESS = 0.7  # The standard deviation of that share's logarithm. Some move far more than others.


class Subjects:
    def __init__(self, body: Body, mesh: Mesh, is_known: bool) -> None:
        self._nodes = z = mesh.nodes @ [1, 1j]
        self._variety = _KNOWN if is_known else 1.0
        # An electrode drags the tissue round it along the wall.
        places = body.places @ [1, 1j]
        along = (body.points_at(body.middles + 1) - body.points_at(body.middles - 1)) @ [1, 1j]
        apart = np.sort(np.abs(places[:, None] - places), axis=1)[:, 1:2]
        drags = np.exp(-((2 * np.abs(z - places[:, None]) / apart) ** 2)) * apart * np.sign(along)[:, None]
        bends = [size * z.conj() ** m for m, size in enumerate(_LOBES, 1)]
        bends += [size * z**m for m, size in enumerate(_SLIDES, 2)]
        self._modes = np.vstack([*bends, *(1j * np.array(bends)), _MISPLACED * drags])

    def draw(self, depths: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The nodes (n, N, 2) before and after breaths of these `depths` (n,), from 0 to 1."""
        count = len(depths)
        own, moved = rng.standard_normal((2, count, len(self._modes))).clip(-2.5, 2.5) @ self._modes
        stretch = np.exp(self._variety * rng.uniform(*_DEEPER, (count, 1, 1)) * [-0.5, 0.5])
        exhaled = _as_pairs(self._nodes + self._variety * own) * stretch
        growth = np.stack([rng.uniform(*limits, (count, 1)) for limits in (_WIDENING, _DEEPENING)], axis=2)
        moved *= _MOVEMENT * rng.lognormal(0, _RESTLESSNESS, (count, 1))
        return exhaled, exhaled + depths[:, None, None] * (growth * exhaled + _as_pairs(moved))


def _as_pairs(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], axis=-1)
