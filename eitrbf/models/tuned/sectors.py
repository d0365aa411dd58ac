"""The image as equal sectors, each seen as if it were turned to the top."""

import numpy as np
from scipy.spatial import KDTree
from sklearn.utils.extmath import randomized_svd

from eitrbf.models.task import Painter, Task
from eitrbf.physics.geometry import Move
from eitrbf.physics.mesh import loose_triangles

_REACH = 0.14  # How far round a sector its code looks, in radii.
_CODE_LENGTH = 40
_WHOLE_BODY_CODE_LENGTH = 120  # Where there is one sector.
_FAINTEST_WINDOW = 0.01
_MOST_SAMPLES = 4000


class Sectors:
    """Targets for both stages, painted on turned triangles, since the mesh itself has no such symmetry.

    A sector's *cells* are the triangles of all sectors, turned to the top, each shape listed once.
    Its *code* is the leading principal components of the image in and around it.
    Triangle e is the sum over v of `shares[e, v]` × cell `cell[e, v]` of sector `sector[e, v]`. With
    `overlap` it is shared between the two nearest sectors, which hides the seams between them.
    """

    def __init__(self, task: Task, images: np.ndarray, count: int, overlap: bool) -> None:
        self._task = task
        self._images = images
        self.count = count
        mesh = task.geometry.image_mesh
        # In sectors, clockwise from the top. The nudge keeps rounding from splitting like triangles.
        place = np.arctan2(*mesh.centroids.T)[:, None] / (2 * np.pi) * count + 1e-9
        if overlap and count > 1:
            sector = np.floor(place) + np.arange(2)
            self.shares = (1 - np.abs(place - sector)).astype(np.float32)
        else:
            sector = np.floor(place + 0.5)
            self.shares = np.ones(place.shape, np.float32)
        self.sector = sector.astype(np.int64) % count
        at_top = np.array([Move(steps / count).origins(mesh.corners) for steps in range(count)])
        self._cells, cell = _distinct(at_top[self.sector, np.arange(len(place))[:, None]].reshape(-1, 3, 2))
        self.cell = cell.reshape(self.sector.shape)

        coarse = task.geometry.coarse_mesh
        core = self._cells[self.cell[self.shares >= 0.5]].mean(axis=1)
        window = np.exp(-((KDTree(core).query(coarse.centroids)[0] / _REACH) ** 2) / 2)
        self._surroundings = coarse.corners[window > _FAINTEST_WINDOW]
        window = window[window > _FAINTEST_WINDOW]
        painter = task.painter(images, loose_triangles(self._surroundings))
        sample = painter(np.arange(min(len(images), _MOST_SAMPLES)))
        length = _CODE_LENGTH if count > 1 else _WHOLE_BODY_CODE_LENGTH
        axes = randomized_svd((sample - sample.mean(axis=0)) * window, length, random_state=0)[2]
        self._coding = (axes * window).T.astype(np.float32)

    def cells(self, mirror: bool) -> Painter:
        """Gives (n, sectors, cells)."""
        return self._painter(self._cells, mirror)

    def codes(self, mirror: bool) -> Painter:
        """Gives (n, sectors, code length)."""
        painter = self._painter(self._surroundings, mirror)
        return lambda rows: painter(rows) @ self._coding

    def _painter(self, corners: np.ndarray, mirror: bool) -> Painter:
        """The phantoms on those triangles, with each sector in turn at the top."""
        origins = [Move(-steps / self.count, mirror).origins(corners) for steps in range(self.count)]
        distinct, places = _distinct(np.vstack(origins))
        painter = self._task.painter(self._images, loose_triangles(distinct))
        return lambda rows: painter(rows).take(places.reshape(self.count, -1), axis=1)


def _distinct(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Triangles (n, 3, 2) without repeats, and the place of each among those."""
    centres = (corners.mean(axis=1) / np.abs(corners).max()).round(8)
    _, first, places = np.unique(centres, axis=0, return_index=True, return_inverse=True)
    return corners[first], places
