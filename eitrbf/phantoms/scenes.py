"""Random scenes of smooth objects of plastic and metal, and how likely each is before any measurement."""

from math import lgamma

import numpy as np

from eitrbf.physics.mesh import Mesh
from eitrbf.physics.outlines import LOG_RADIUS, METAL, ORDERS, PLASTIC, Scene, X, Y

MOST_OBJECTS = 5


def _spreads(stretch: float, roughness: float, decay: float) -> np.ndarray:
    # The stretch already does most of what order 2 can do.
    harmonics = roughness * np.where(ORDERS == 2, 0.4, (3 / ORDERS) ** decay)
    return np.array([0.55, 0.55, stretch, stretch, 1.2, 0.4, *harmonics])


# Each style is a Gaussian about one mean: round, oval, angular and lobed.
MEAN = np.array([0, 0, 0, 0, np.log(0.01), np.log(0.22), *np.zeros(len(ORDERS))])
SPREADS = np.array(
    [_spreads(0.01, 0.004, 1), _spreads(0.25, 0.02, 1.5), _spreads(0.15, 0.11, 2), _spreads(0.2, 0.22, 1.5)]
)
STYLE_SHARES = np.array([0.25, 0.1, 0.45, 0.2])
COUNT_SHARES = np.array([0.01, 0.29, 0.38, 0.26, 0.05, 0.01])  # Of scenes with 0 to MOST_OBJECTS objects.
EMPTY = Scene(np.zeros(0, int), np.zeros(0, int), np.zeros((0, len(MEAN))))


def log_share(scene: Scene) -> float:
    """The log prior probability of this many objects with these labels and styles, in any order."""
    styles = np.log(STYLE_SHARES[scene.styles] / 2).sum()
    return float(np.log(COUNT_SHARES[len(scene)]) + lgamma(len(scene) + 1) + styles)


def disc(label: int, style: int, centre: complex, radius: float) -> Scene:
    """One round object, which `style` lets deform."""
    values = MEAN.copy()
    values[[X, Y, LOG_RADIUS]] = centre.real, centre.imag, np.log(radius)
    return Scene(np.array([label]), np.array([style]), values[None])


def draw_style(rng: np.random.Generator) -> int:
    return int(rng.choice(len(SPREADS), p=STYLE_SHARES))


def draw_scene(rng: np.random.Generator) -> Scene:
    """A scene from the prior, its objects apart and clear of the wall."""
    scene = EMPTY
    count = rng.choice(len(COUNT_SHARES), p=COUNT_SHARES)
    for _ in range(15 * count):  # A crowded tank may end up with fewer objects.
        style = draw_style(rng)
        values = MEAN + SPREADS[style] * rng.standard_normal((1, len(MEAN)))
        larger = scene + Scene(rng.integers(PLASTIC, METAL + 1, 1), np.array([style]), values)
        if larger.fits(wall=0.95, gap=0.04):
            scene = larger
        if len(scene) == count:
            break
    return scene


def scene_image(scene: Scene, mesh: Mesh) -> np.ndarray:
    """(E,): −1 in plastic and 1 in metal, with edges about as wide as a triangle."""
    edge = 1.5 * np.sqrt(mesh.areas.mean())
    covered = np.clip(0.5 + scene.depths(mesh.centroids @ [1, 1j]) / edge, 0, 1)
    return np.where(scene.labels == METAL, 1, -1) @ covered
