"""What a model may know beside its training frames and images: nothing of any test set."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from eitrbf.cache import Cache
from eitrbf.instruments.instrument import Instrument, Whitening
from eitrbf.phantoms.contrast import Quantity, paint_contrast
from eitrbf.phantoms.painting import paint
from eitrbf.physics.geometry import Geometry
from eitrbf.physics.mesh import Mesh, loose_triangles
from eitrbf.physics.overlap import transfer_matrix

Painter = Callable[[np.ndarray], np.ndarray]  # Rows of the training set -> their images on some mesh.


@dataclass(frozen=True, kw_only=True, eq=False)
class Conditions:
    """How inputs are measured, for models that make noisy copies of their own."""

    exact: np.ndarray  # (n, M): the training voltages before noise and scaling
    instrument: Instrument = field(default_factory=Instrument)
    test_noise: Sequence[float] = (0.0,)
    is_paper: bool = False  # Whether these are the paper's own training frames.
    cache: Cache = field(default_factory=Cache)

    def noisy(self, rows: slice | np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Those training frames, each at one of the test noise levels in turn."""
        exact = self.exact[rows]
        return self.instrument.measure(exact, np.resize(self.test_noise, len(exact)), rng)


@dataclass(frozen=True, kw_only=True, eq=False)
class Task(Conditions):
    """A model whose `fit` has a parameter named `task` is given one."""

    geometry: Geometry
    quantity: Quantity
    phantoms: np.ndarray  # (n, inclusions, 7): the shapes behind the training images. Empty if not known.
    # The same as in `phantoms/objects.py`, where they are shapes that `phantoms` cannot hold.
    objects: np.ndarray = field(default_factory=lambda: np.empty(0))

    @property
    def shape(self) -> tuple[int, ...]:
        """With this and indexing, scikit-learn's searches cut a task into folds as they cut X."""
        return self.exact.shape

    def __getitem__(self, index: Any) -> Self:
        phantoms = self.phantoms[index] if self.phantoms.size else self.phantoms
        objects = self.objects[index] if self.objects.size else self.objects
        return replace(self, exact=self.exact[index], phantoms=phantoms, objects=objects, is_paper=False)

    @cached_property
    def whitening(self) -> Whitening:
        if self.geometry.forward is None:
            return self.instrument.whitening(np.sqrt(np.mean(self.exact**2, axis=0)), None)
        return self.instrument.whitening(self.geometry.reference, self.geometry.protocol)

    def painter(self, images: np.ndarray, mesh: Mesh) -> Painter:
        """The training `images` on another mesh: painted anew if the shapes are known, else averaged."""
        if not self.phantoms.size:
            transfer = transfer_matrix(self.geometry.image_mesh, mesh).T.astype(np.float32)
            return lambda rows: images[rows].astype(np.float32) @ transfer
        if self.quantity == "contrast":
            return lambda rows: paint_contrast(self.phantoms[rows], mesh)

        def conductivities(rows: np.ndarray) -> np.ndarray:
            # A normalised image is the painted one times a number, which its background shows.
            scale = np.median(images[rows], axis=1, keepdims=True)
            return (scale * paint(self.phantoms[rows], mesh)).astype(np.float32)

        return conductivities

    def epochs(
        self, images: np.ndarray, rng: np.random.Generator, symmetry: bool = True
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Without end: the training frames (n, M) with fresh noise over the range of `test_noise`, and their
        `images` (n, E). With `symmetry`, where the set-up has it, each phantom is turned and mirrored at random.
        """
        moves = self.geometry.symmetries if symmetry else {}
        corners = self.geometry.image_mesh.corners
        painters = {move: self.painter(images, loose_triangles(move.origins(corners))) for move in moves}
        while True:
            voltages = self.exact
            truths = images
            if moves:
                voltages = np.empty_like(voltages)
                truths = np.empty(images.shape, np.float32)
                groups = np.array_split(rng.permutation(len(images)), len(moves))
                for move, rows in zip(moves, groups, strict=True):
                    voltages[rows] = self.geometry.moved_voltages(self.exact[rows], move)
                    truths[rows] = painters[move](rows)
            levels = spread_levels(self.test_noise, rng.random(len(images)))
            yield self.instrument.measure(voltages, levels, rng), truths


def spread_levels(levels: Sequence[float], places: np.ndarray) -> np.ndarray:
    """Noise levels at `places` from 0 to 1 along the sorted `levels`. Places beyond reach a little further."""
    margin = levels[-1] - levels[0]
    knots = [-1, *np.linspace(0, 1, len(levels)), 2]
    return np.interp(places, knots, [levels[0] - margin, *levels, levels[-1] + margin]).clip(0)
