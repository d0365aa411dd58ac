"""Starting points for fits: the objects of another method's image, and changes to a scene that was fitted before."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from eitrbf.instruments.ktc2023.whitening import Observation
from eitrbf.models.shape_fit.fit import Fit, solvable
from eitrbf.phantoms.scenes import EMPTY, MEAN, MOST_OBJECTS, SPREADS, disc, draw_style
from eitrbf.physics.disc_pixels import pixel_centres
from eitrbf.physics.empty_disc import EmptyDisc
from eitrbf.physics.outlines import LOG_RADIUS, METAL, PLASTIC, Scene

_ANGULAR = 2
_SITES = pixel_centres(24)[np.abs(pixel_centres(24)) < 0.85]


def read_objects(chances: np.ndarray, threshold: float) -> Scene:
    """A disc for each of the largest regions where `chances` (2, side, side) pass `threshold`."""
    points = pixel_centres(chances.shape[-1])
    found = []
    for label, chance in zip((PLASTIC, METAL), chances, strict=True):
        regions, count = ndimage.label((chance > threshold) & (np.abs(points) < 0.9))
        for region in range(1, count + 1):
            weights = chance * (regions == region)
            radius = np.sqrt(4 * weights.mean() / np.pi)
            found.append(disc(label, _ANGULAR, np.average(points, weights=weights), max(radius, 0.05)))
    found.sort(key=lambda scene: -scene.values[0, LOG_RADIUS])
    return sum(found[:MOST_OBJECTS], EMPTY)


def untangled(scene: Scene) -> Scene | None:
    """The scene with its objects shrunk until they are solvable, if a little shrinking does it."""
    for _ in range(8):
        if solvable(scene):
            return scene
        values = scene.values.copy()
        values[:, LOG_RADIUS] -= 0.12
        scene = scene.with_values(values)
    return None


class Moves:
    def __init__(
        self, tank: EmptyDisc, observation: Observation, chances: np.ndarray, rng: np.random.Generator
    ) -> None:
        self._chances = chances
        self._rng = rng
        self._site_signals = observation.design @ tank.sensitivity(_SITES).T

    def propose(self, fit: Fit) -> Scene:
        """A scene that differs from the fitted one in one or two objects. It may need untangling."""
        scene = fit.scene
        rng = self._rng
        if not len(scene):
            return self._wanted(fit)
        one, other = rng.permutation(len(scene))[[0, -1]]
        moves: list[tuple[float, Callable[[], Scene]]] = [
            (3, lambda: scene.without(one) + self._restyled(scene, one)),
            (1, lambda: scene.without(one)),
            (1, lambda: scene.without(one) + self._seen(scene.without(one))),
            (1, lambda: scene.without(one) + self._rounded(scene, one)),
            (1, lambda: read_objects(self._chances, rng.uniform(0.15, 0.6))),
        ]
        if len(scene) < MOST_OBJECTS:
            moves += [
                (2, lambda: scene + self._wanted(fit)),
                (1, lambda: scene + self._seen(scene)),
                (1.5, lambda: scene.without(one) + self._split(scene, one)),
            ]
        if one != other:
            moves.append((1, lambda: self._merged(scene, one)))
        weights = np.array([weight for weight, _ in moves])
        return moves[rng.choice(len(moves), p=weights / weights.sum())][1]()

    def _wanted(self, fit: Fit) -> Scene:
        """A small object where one would explain most of the residual, if the others gave way."""
        jacobian = fit.jacobian
        absorbed = jacobian @ np.linalg.solve(
            jacobian.T @ jacobian + np.eye(jacobian.shape[1]), jacobian.T @ self._site_signals
        )
        signals = self._site_signals - absorbed
        matches = fit.residual @ signals / np.linalg.norm(signals, axis=0)
        site = self._pick(matches**4 * _free(fit.scene, _SITES))
        return self._disc(METAL if matches[site] > 0 else PLASTIC, _SITES[site], 0.07)

    def _seen(self, scene: Scene) -> Scene:
        """An object where the starting image shows some chance of one."""
        points = pixel_centres(self._chances.shape[-1]).ravel()
        weights = (self._chances.reshape(2, -1) + 0.02) * _free(scene, points)
        label, pixel = divmod(self._pick(weights.ravel()), len(points))
        return self._disc(PLASTIC + label, points[pixel], 0.12)

    def _restyled(self, scene: Scene, one: int) -> Scene:
        style = (scene.styles[one] + self._rng.integers(1, len(SPREADS))) % len(SPREADS)
        shrink = np.minimum(1, 2 * SPREADS[style] / SPREADS[scene.styles[one]])
        return Scene(scene.labels[[one]], np.array([style]), MEAN + (scene.values[[one]] - MEAN) * shrink)

    def _rounded(self, scene: Scene, one: int) -> Scene:
        radius = np.exp(scene.values[one, LOG_RADIUS])
        nudge = 0.3 * radius * complex(*self._rng.standard_normal(2))
        return self._disc(scene.labels[one], scene.centres[one] + nudge, 0.9 * radius)

    def _split(self, scene: Scene, one: int) -> Scene:
        """Two objects of the same class, more often along the long axis."""
        spokes = scene.outlines[one] - scene.centres[one]
        spoke = 0.7 * spokes[self._pick(np.abs(spokes) ** 4)]
        radius = min(0.8 * abs(spoke), 0.7 * np.exp(scene.values[one, LOG_RADIUS]))
        first, second = (
            self._disc(scene.labels[one], scene.centres[one] + end, radius) for end in (spoke, -spoke)
        )
        return first + second

    def _merged(self, scene: Scene, one: int) -> Scene:
        """The scene with one object in place of `one` and its nearest neighbour."""
        pair = np.argsort(np.abs(scene.centres - scene.centres[one]))[:2]
        areas = np.exp(2 * scene.values[pair, LOG_RADIUS])
        centre = np.average(scene.centres[pair], weights=areas)
        merged = self._disc(scene.labels[pair[areas.argmax()]], centre, np.sqrt(areas.sum()))
        return scene.without(*pair) + merged

    def _disc(self, label: int, centre: complex, radius: float) -> Scene:
        return disc(label, draw_style(self._rng), centre, radius)

    def _pick(self, weights: np.ndarray) -> int:
        weights = weights + 1e-30
        return int(self._rng.choice(len(weights), p=weights / weights.sum()))


def _free(scene: Scene, points: np.ndarray) -> np.ndarray:
    """Which points have room for the centre of another object."""
    return (np.abs(points) < 0.85) & (scene.depths(points).max(axis=0, initial=-1) < -0.08)
