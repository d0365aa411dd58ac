"""How a scene changes the tank's resistance matrix, by boundary elements.

Each object acts as charges q on its outline. With β = (σ − 1) / (σ + 1) for its conductivity σ,

    (I + 2βK) q = −2β f,    ΔR = uᵀ q,

where u and f are the empty tank's potential and outward flux at the outline's points, one column for each
electrode, and K is the flux at one point from a unit charge at another. Unlike a mesh, this is smooth in
the shapes, and gives their derivatives for the price of a second solve.
"""

import numpy as np
from scipy import linalg

from eitrbf.physics.empty_disc import ELECTRODES, PAIRS, EmptyDisc, powers, slopes
from eitrbf.physics.outlines import LOG_CONTRAST, METAL, POINTS, Scene

_FREQUENCIES = np.fft.fftfreq(POINTS) * (np.arange(POINTS) != POINTS / 2)
# Takes values round an outline to their change from one point to the next.
_DIFFERENTIATE = linalg.circulant(np.fft.ifft(2j * np.pi * _FREQUENCIES).real)


class Scattering:
    """`change` is ΔR at PAIRS, (528,). The scene's objects must not touch each other or the wall."""

    def __init__(self, tank: EmptyDisc, scene: Scene) -> None:
        self.scene = scene
        if not len(scene):
            self.change = np.zeros(len(PAIRS[0]))
            return
        signs = np.where(scene.labels == METAL, -1, 1)
        self._beta = signs * np.tanh(scene.values[:, LOG_CONTRAST] / 2)
        self._normals = -1j * scene.outlines @ _DIFFERENTIATE.T  # Each as long as its piece of outline.
        points = scene.outlines.ravel()
        normals = self._normals.ravel()

        modes = powers(points)
        mode_fluxes = (slopes(modes) * normals[:, None]).view(float)
        modes = modes.view(float)
        system = _direct_fluxes(points, normals) + mode_fluxes @ tank.reflection @ modes.T
        doubled = 2 * self._beta.repeat(POINTS)[:, None]
        system *= doubled
        for start in range(0, len(points), POINTS):
            # An object's charges sum to zero. Saying so keeps the system regular for a perfect conductor.
            system[start : start + POINTS, start : start + POINTS] += 1 / POINTS
        system.flat[:: len(points) + 1] += 1

        self._factors = linalg.lu_factor(system, check_finite=False)
        self._incident = modes @ tank.fields
        self._charges = linalg.lu_solve(
            self._factors, -doubled * (mode_fluxes @ tank.fields), check_finite=False
        )
        self.change = (self._incident.T @ self._charges)[PAIRS]

    def derivatives(self) -> np.ndarray:
        """(n P, 528): of `change` by the scene's values.

        The potential on an outline is (1 − β) ψ, where ψ solves the transposed system. Moving the outline
        outward by h changes R_ij by −∫ h [2β(1 − β) ψ'_i ψ'_j + (1 + β) / 2β · q_i q_j] ds, for densities q.
        """
        if not len(self.scene):
            return np.zeros((0, len(self.change)))
        shape = (len(self.scene), POINTS, ELECTRODES)
        potentials = linalg.lu_solve(self._factors, self._incident, trans=1, check_finite=False)
        potentials = potentials.reshape(shape)
        charges = self._charges.reshape(shape)
        beta = self._beta[:, None, None]
        outward = (self.scene.outline_derivatives / self._normals[:, None]).real
        weights = np.concatenate([2 * beta * (1 - beta) * outward, (1 + beta) / (2 * beta) * outward], axis=2)
        fields = np.concatenate([_DIFFERENTIATE @ potentials, charges], axis=1).transpose(2, 0, 1).copy()
        derivatives = -weights @ (fields[PAIRS[0]] * fields[PAIRS[1]]).transpose(1, 2, 0)
        by_log_beta = (potentials.transpose(0, 2, 1) @ charges)[:, *PAIRS]
        derivatives[:, LOG_CONTRAST] = by_log_beta / np.sinh(self.scene.values[:, LOG_CONTRAST, None])
        return derivatives.reshape(-1, len(self.change))


def _direct_fluxes(points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """K in a tank with no wall."""
    across, up = points.real[:, None] - points.real, points.imag[:, None] - points.imag
    scaled = normals[:, None] / (-2 * np.pi)
    fluxes = (scaled.real * across + scaled.imag * up) / (across**2 + up**2 + 1e-30)
    # Half of a charge's flux leaves through its own outline, which fixes the singular diagonal.
    for start in range(0, len(points), POINTS):
        own = fluxes[start : start + POINTS, start : start + POINTS]
        np.fill_diagonal(own, -0.5 - own.sum(axis=0))
    return fluxes
