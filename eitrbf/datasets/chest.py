"""Simulated breaths. Each is of another subject, and its image is on the standard chest."""

from functools import cached_property

import numpy as np

from eitrbf.cache import Blocks, Cache
from eitrbf.datasets.dataset import Dataset
from eitrbf.datasets.realistic import Simulations
from eitrbf.datasets.settings import DataPlan, Measuring, RealisticData
from eitrbf.errors import InputError
from eitrbf.instruments.chest import chest_instrument
from eitrbf.instruments.instrument import Filler, Instrument, channel_units, unit_rows
from eitrbf.instruments.tank import carried_over, relative_change
from eitrbf.phantoms.chest import Chests, chest_wall
from eitrbf.phantoms.subjects import HEIGHTS, Subjects
from eitrbf.physics.overlap import transfer_matrix
from eitrbf.physics.sensor import CONTACT_IMPEDANCE
from eitrbf.physics.tall import TallModel
from eitrbf.physics.wall import Wall
from eitrbf.progress import progress
from eitrbf.seeds import generator
from eitrbf.threads import for_blocks, row_blocks

_BLOCK = 800
_PER_TASK = 40
_AVERAGED = 200  # Chests, whose mean is the background of the standard one.
_FILLER_BREATHS = 1600
_FILLER_ERROR = 0.1  # Of each value, against the RMS of a change.
_LEAST_DEPTH = 0.6  # The radius of the largest circle in a body that can hold two lungs and a heart.
_LEAST_SOLID = 0.9  # The share of its convex hull that it fills.


def plan(data: RealisticData) -> DataPlan:
    return Chest.of(data).plan()


def load(data: RealisticData, measuring: Measuring, cache: Cache) -> Dataset:
    return Chest.of(data).benchmark(measuring, cache)


class Chest(Simulations):
    quantity = "ventilation"
    least_rings = 20

    @cached_property
    def simulator(self) -> TallModel:
        mesh, electrodes = self.body.with_electrodes(self.rings, CONTACT_IMPEDANCE)
        chests = Chests(self._wall, mesh.centroids).draw(_AVERAGED, generator(0, "standard chest"))
        return TallModel(
            mesh, electrodes, self.protocol, np.exp(np.log(chests.exhaled).mean(axis=0, dtype=float))
        )

    @property
    def _wall(self) -> Wall:
        wall = self.body.wall
        assert wall is not None
        if wall.depth < _LEAST_DEPTH or wall.polygon.area < _LEAST_SOLID * wall.polygon.convex_hull.area:
            raise InputError(
                "two lungs and a heart do not fit in this outline. Is it a chest's, with x and y in one unit?"
            )
        return wall

    @cached_property
    def filler(self) -> Filler:
        """For dead channels. The changes of a tank would be a poor guide, since a chest also moves."""
        reference = self.geometry.reference
        voltages = np.vstack([block["voltages"] for block in self.blocks("filler", _FILLER_BREATHS, 0)])
        changes = unit_rows((voltages - reference) / channel_units(reference))
        scatter = changes.T @ changes * len(reference) / len(changes)  # At an RMS of 1.
        return Filler(scatter + _FILLER_ERROR**2 * np.eye(len(reference)))

    def instrument(self, normalize: bool) -> Instrument:
        return chest_instrument(self.geometry.reference, normalize)

    def plan(self) -> DataPlan:
        _ = self._wall
        return super().plan()

    def blocks(self, name: str, size: int, seed: int) -> Blocks:
        model = self.simulator
        expected = self.response.usual.expected
        reference = self.geometry.reference
        chests = Chests(self._wall, model.mesh.centroids)
        is_known = not np.array_equal(self._wall.loops[0], chest_wall().loops[0])
        subjects = Subjects(self.body, model.mesh, is_known)
        to_image = transfer_matrix(model.mesh, self.geometry.image_mesh).astype(np.float32)
        nearest = to_image.argmax(axis=1)
        parts: dict[int, dict[str, np.ndarray]] = {}

        def simulate(rows: slice) -> None:
            rng = generator(seed, "chests", name, block.start + rows.start)
            breaths = chests.draw(rows.stop - rows.start, rng)
            before, after = subjects.draw(breaths.depths, rng)
            heights = rng.uniform(*HEIGHTS, len(before))
            exhaled = model.voltages_of(before, breaths.exhaled, heights)
            changes, _ = relative_change(
                model.voltages_of(after, breaths.inhaled, heights), exhaled, expected
            )
            parts[rows.start] = {
                "voltages": carried_over(changes, reference),
                "images": breaths.ventilation @ to_image.T,
                "regions": breaths.regions[:, nearest],
            }

        for block in progress(row_blocks(size, _BLOCK), "Simulating chests"):
            for_blocks(simulate, block.stop - block.start, _PER_TASK)
            yield from (parts.pop(first) for first in sorted(parts))
