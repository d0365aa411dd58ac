"""Phantoms that a user's function draws, as the conductivity at any points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eitrbf.arrays import positive_array
from eitrbf.errors import InputError
from eitrbf.physics.mesh import Mesh

# Gauss's three points of a triangle, as weights on its corners.
_SAMPLES = np.full((3, 3), 1 / 6) + np.eye(3) / 2
_CHECKED = 20  # Phantoms.
_Function = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class OwnPhantoms:
    name: str
    # Points (P, 2) -> one phantom's conductivities (P,).
    draw: Callable[[np.ndarray, np.random.Generator], Any]
    in_units: _Function  # From radii to the unit that it draws in.

    def paint(
        self, count: int, rng: np.random.Generator, *meshes: tuple[Mesh, _Function]
    ) -> Sequence[np.ndarray]:
        """The same phantoms on each mesh, (count, E): each triangle's mean of that function of the conductivity."""
        samples = [(_SAMPLES @ mesh.corners).swapaxes(0, 1).reshape(-1, 2) for mesh, _ in meshes]
        points = self.in_units(np.vstack(samples))
        ends = np.cumsum([len(each) for each in samples])
        images = [np.empty((count, len(mesh.triangles))) for mesh, _ in meshes]
        for row, own_rng in enumerate(rng.spawn(count)):
            parts = np.split(self._drawn(points, own_rng), ends)
            for image, part, (_, quantity) in zip(images, parts, meshes, strict=False):
                image[row] = quantity(part).reshape(len(_SAMPLES), -1).mean(axis=0)
        return images

    def check(self, mesh: Mesh) -> None:
        first, again = (
            self.paint(_CHECKED, np.random.default_rng(0), (mesh, np.asarray))[0] for _ in range(2)
        )
        if not np.array_equal(first, again):
            raise InputError(
                f"{self.name} must draw only from its rng, so that every method meets the same phantoms"
            )
        if not np.ptp(first, axis=0).any():
            raise InputError(
                f"{self.name} drew the same phantom {_CHECKED} times. Its points span {self._span(mesh)}: "
                "do its objects lie there?"
            )

    def _span(self, mesh: Mesh) -> str:
        nodes = self.in_units(mesh.nodes).round(10) + 0.0
        left, bottom = nodes.min(axis=0)
        right, top = nodes.max(axis=0)
        return f"x from {left:.7g} to {right:.7g} and y from {bottom:.7g} to {top:.7g}"

    def _drawn(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        try:
            drawn = self.draw(points.copy(), rng)
        except Exception as error:  # The user's own code runs here.
            raise InputError(f"{self.name}(points, rng) failed: {type(error).__name__}: {error}") from error
        values = positive_array(drawn, f"the conductivity from {self.name}")
        if values.shape != (len(points),):
            raise InputError(
                f"{self.name} must return a conductivity for each point, ({len(points)},), not {values.shape}"
            )
        return values
