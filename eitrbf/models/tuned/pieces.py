"""What the two stages learn to give for each piece of the image."""

import numpy as np
from scipy.spatial import KDTree
from sklearn.utils.extmath import randomized_svd

from eitrbf.models.task import Painter, Task
from eitrbf.models.tuned.cuts import Cut, distinct
from eitrbf.physics.mesh import loose_triangles

_FAINTEST_WINDOW = 0.01
_MOST_SAMPLES = 4000


class Pieces:
    """The targets are painted on moved triangles, since the mesh itself has no such symmetry.

    A piece's *code* is the leading principal components of the image in and around it.
    """

    def __init__(self, task: Task, images: np.ndarray, cut: Cut) -> None:
        self._task = task
        self._images = images
        self.cut = cut
        self.count = cut.count
        window = np.exp(-((KDTree(cut.core).query(cut.around.mean(axis=1))[0] / cut.reach) ** 2) / 2)
        self._surroundings = cut.around[window > _FAINTEST_WINDOW]
        window = window[window > _FAINTEST_WINDOW]
        if cut.is_tiled:  # Each tile sees another part of the body, where each sector sees the same.
            rows = np.arange(min(len(images), _MOST_SAMPLES // cut.count))
            sample = self._painter(self._surroundings, False)(rows).reshape(-1, len(window))
        else:
            painter = task.painter(images, loose_triangles(self._surroundings))
            sample = painter(np.arange(min(len(images), _MOST_SAMPLES)))
        axes = randomized_svd((sample - sample.mean(axis=0)) * window, cut.code_length, random_state=0)[2]
        self._coding = (axes * window).T.astype(np.float32)

    def cells(self, mirror: bool) -> Painter:
        """Gives (n, pieces, cells)."""
        return self._painter(self.cut.cells, mirror)

    def codes(self, mirror: bool) -> Painter:
        """Gives (n, pieces, code length)."""
        painter = self._painter(self._surroundings, mirror)
        return lambda rows: painter(rows) @ self._coding

    def _painter(self, corners: np.ndarray, mirror: bool) -> Painter:
        """The phantoms on those triangles, with each piece in turn at their place."""
        triangles, places = distinct(np.vstack(self.cut.origins(corners, mirror)))
        painter = self._task.painter(self._images, loose_triangles(triangles))
        return lambda rows: painter(rows).take(places.reshape(self.count, -1), axis=1)
