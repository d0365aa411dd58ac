"""What the stages learn to give for each piece of the image."""

import numpy as np
from scipy.spatial import KDTree
from sklearn.utils.extmath import randomized_svd

from eitrbf.models.task import Painter, Task
from eitrbf.models.tuned.cuts import Cut, distinct
from eitrbf.physics.mesh import loose_triangles
from eitrbf.threads import row_blocks

_FAINTEST_WINDOW = 0.01
_MOST_SAMPLES = 4000
# Stored cells are in units of so many standard deviations. An inclusion is then of about unit size, which the
# weights of a read-out can reach in a short training.
_DEVIATIONS = 10
_BLOCK = 500  # Phantoms at a time.


class Pieces:
    """The targets are painted on moved triangles, since the mesh itself has no such symmetry."""

    def __init__(self, task: Task, images: np.ndarray, cut: Cut) -> None:
        self._task = task
        self._images = images
        self.cut = cut
        self.count = cut.count

    def cells(self) -> Painter:
        """Gives (n, pieces, cells)."""
        return self._painter(self.cut.cells)

    def stored_cells(self) -> Cells:
        return Cells(*self._without_repeats(self.cut.cells), len(self._images))

    def codes(self) -> Painter:
        """Gives (n, pieces, code length): the leading principal components of the image in and around each."""
        cut = self.cut
        window = np.exp(-((KDTree(cut.core).query(cut.around.mean(axis=1))[0] / cut.reach) ** 2) / 2)
        surroundings = cut.around[window > _FAINTEST_WINDOW]
        window = window[window > _FAINTEST_WINDOW]
        painter = self._painter(surroundings)
        if cut.is_tiled:  # Each tile sees another part of the body, where each sector sees the same.
            rows = np.arange(min(len(self._images), _MOST_SAMPLES // cut.count))
            sample = painter(rows).reshape(-1, len(window))
        else:
            rows = np.arange(min(len(self._images), _MOST_SAMPLES))
            sample = self._task.painter(self._images, loose_triangles(surroundings))(rows)
        axes = randomized_svd((sample - sample.mean(axis=0)) * window, cut.code_length, random_state=0)[2]
        coding = (axes * window).T.astype(np.float32)
        return lambda rows: painter(rows) @ coding

    def _painter(self, corners: np.ndarray) -> Painter:
        """The phantoms on those triangles, with each piece in turn at their place."""
        painter, places = self._without_repeats(corners)
        return lambda rows: painter(rows).take(places, axis=1)

    def _without_repeats(self, corners: np.ndarray) -> tuple[Painter, np.ndarray]:
        """A painter of the triangles that any piece needs, and each piece's among them (pieces, triangles)."""
        triangles, places = distinct(np.vstack(self.cut.origins(corners)))
        return self._task.painter(self._images, loose_triangles(triangles)), places.reshape(self.count, -1)


class Cells:
    """The cells of every phantom's pieces, painted once and kept, less their `mean` and divided by their `scale`."""

    def __init__(self, painter: Painter, places: np.ndarray, phantoms: int) -> None:
        self._places = places
        self.count = places.shape[1]
        self._values = np.empty((phantoms, places.max() + 1), np.float32)
        self._blocks = row_blocks(phantoms, _BLOCK)
        for rows in self._blocks:
            self._values[rows] = painter(np.arange(phantoms)[rows])
        self.mean = float(self._values.mean())
        self._values -= self.mean
        variance = np.vecdot(self._values, self._values).mean() / self._values.shape[1]
        self.scale = _DEVIATIONS * float(np.sqrt(variance)) or 1.0
        self._values /= self.scale

    def of(self, phantoms: np.ndarray, pieces: np.ndarray) -> np.ndarray:
        """(n,) and (n,) -> (n, cells)"""
        return self._values.take(phantoms[:, None] * self._values.shape[1] + self._places[pieces])

    def squares(self) -> np.ndarray:
        """(phantoms, pieces): the sum of each one's squared cells."""
        belongs = np.zeros((self._values.shape[1], len(self._places)), np.float32)
        belongs[self._places.T, np.arange(len(self._places))] = 1
        return np.vstack([self._values[rows] ** 2 @ belongs for rows in self._blocks])
