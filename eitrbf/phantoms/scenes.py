"""Random scenes of solid objects of plastic and metal, as in KTC2023's tank."""

from typing import NamedTuple

import numpy as np

from eitrbf.phantoms.objects import TAGS, as_scenes
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.outlines import LOG_RADIUS, METAL, ORDERS, PLASTIC, Scene, X, Y

_PLACE_SPREAD = 0.55
_CONTRAST_SPREAD = 1.2
_RADIUS_SPREAD = 0.4
_ATTEMPTS = 15  # For each object. A crowded tank may end up with fewer objects.
_WITHIN = 0.95  # The radius that no object passes.
_GAP = 0.04  # The least between two objects.


class _Style(NamedTuple):
    """A Gaussian about _MEAN."""

    share: float
    sides: int
    stretch: float
    roughness: float  # Of the third harmonic. Higher ones fall with their order to the power `decay`.
    decay: float

    @property
    def spreads(self) -> np.ndarray:
        # The stretch already does most of what order 2 can do.
        harmonics = self.roughness * np.where(ORDERS == 2, 0.4, (3 / ORDERS) ** self.decay)
        angle = 2 * np.pi if self.sides else 0
        place = [_PLACE_SPREAD] * 2
        return np.array(
            [*place, self.stretch, self.stretch, angle, _CONTRAST_SPREAD, _RADIUS_SPREAD, *harmonics]
        )


_MEAN = np.array([0, 0, 0, 0, 0, np.log(0.01), np.log(0.22), *np.zeros(len(ORDERS))])
_STYLES = (
    _Style(0.22, 0, 0.01, 0.004, 1),  # round
    _Style(0.08, 0, 0.25, 0.02, 1.5),  # oval
    _Style(0.28, 0, 0.15, 0.11, 2),  # angular
    _Style(0.20, 0, 0.2, 0.22, 1.5),  # lobed
    _Style(0.10, 3, 0.12, 0.01, 1),
    _Style(0.12, 4, 0.2, 0.01, 1),
)
_COUNT_SHARES = np.array([0.01, 0.29, 0.38, 0.26, 0.05, 0.01])  # Of scenes with 0, 1, ... objects.


def disc(label: int, centre: complex, radius: float) -> Scene:
    values = _MEAN.copy()
    values[[X, Y, LOG_RADIUS]] = centre.real, centre.imag, np.log(radius)
    return Scene(np.array([label]), np.array([0]), values[None])


def draw_objects(count: int, rng: np.random.Generator) -> np.ndarray:
    """Those of so many scenes, as in `objects.py`. They are apart and clear of the wall."""
    objects = np.zeros((count, len(_COUNT_SHARES) - 1, TAGS + len(_MEAN)))
    for scene in objects:
        wanted = rng.choice(len(_COUNT_SHARES), p=_COUNT_SHARES)
        placed = 0
        for _ in range(_ATTEMPTS * wanted):
            number = rng.choice(len(_STYLES), p=[style.share for style in _STYLES])
            style = _STYLES[number]
            values = _MEAN + style.spreads * rng.standard_normal(len(_MEAN))
            scene[placed] = np.append([rng.integers(PLASTIC, METAL + 1), style.sides, number], values)
            if as_scenes(scene[: placed + 1]).fits(_WITHIN, _GAP):
                placed += 1
            if placed == wanted:
                break
        scene[placed:] = 0
    return objects


def scene_image(scene: Scene, mesh: Mesh) -> np.ndarray:
    """(E,): −1 in plastic and 1 in metal, with edges about as wide as a triangle."""
    edge = 1.5 * np.sqrt(mesh.areas.mean())
    covered = np.clip(0.5 + scene.depths(mesh.centroids @ [1, 1j]) / edge, 0, 1)
    return np.where(scene.labels == METAL, 1, -1) @ covered
