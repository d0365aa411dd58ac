"""Simulated water tanks that vary as real ones do: objects, electrodes, contacts, gains and noise."""

from collections.abc import Callable
from functools import partial

import numpy as np

from eitrbf.cache import Blocks, Cache
from eitrbf.datasets.dataset import Dataset
from eitrbf.datasets.own_phantoms import own_phantoms, phantoms_key
from eitrbf.datasets.realistic import Simulations
from eitrbf.datasets.settings import DataPlan, Measuring, RealisticData
from eitrbf.instruments.instrument import Instrument, channel_units
from eitrbf.instruments.tank import carried_over, relative_change, tank_instrument
from eitrbf.phantoms.contrast import contrast, from_strength, paint_contrast, paint_mixed, strength
from eitrbf.phantoms.tank import tank_phantoms
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.sensor import CONTACT_IMPEDANCE
from eitrbf.progress import progress
from eitrbf.seeds import generator, log_uniform
from eitrbf.threads import row_blocks

_PHANTOMS_PER_TANK = {"train": 400, "validation": 50, "test": 50}
_CONTACT_IMPEDANCES = (0.003, 0.3)  # For water of conductivity 1 in a tank of radius 1.
_WIDTH_FACTORS = (0.7, 1.3)
# Standard deviations, each as a share.
_SHIFT = 0.02  # Of an electrode, against the spacing.
_CONTACT_SPREAD = 0.4  # Between the electrodes of a tank.
_CONTACT_DRIFT = 0.05  # Between the reference and the frame.
_GAIN = 0.03  # Of a channel.
_FACTOR_ERROR = 0.005  # With noise or dead channels, the frame's overall factor is found a little off.


def plan(data: RealisticData) -> DataPlan:
    return Tank.of(data).plan()


def load(data: RealisticData, measuring: Measuring, cache: Cache) -> Dataset:
    return Tank.of(data).benchmark(measuring, cache)


class Tank(Simulations):
    quantity = "contrast"
    least_rings = 24

    @property
    def key(self) -> object:
        return [super().key, phantoms_key(self.data)]

    @property
    def draw(self) -> Callable[[int, np.random.Generator], np.ndarray] | None:
        return None if self.data.phantoms else partial(tank_phantoms, wall=self.body.wall)

    def instrument(self, normalize: bool) -> Instrument:
        return tank_instrument(self.geometry.reference, normalize)

    def plan(self) -> DataPlan:
        if own := own_phantoms(self.data, self.body):
            own.check(self.geometry.image_mesh)
        return super().plan()

    def blocks(self, name: str, size: int, seed: int) -> Blocks:
        mesh = self.geometry.image_mesh
        own = own_phantoms(self.data, self.body)
        for rows in progress(row_blocks(size, _PHANTOMS_PER_TANK[name]), "Simulating tanks"):
            count = rows.stop - rows.start
            rng = generator(seed, "tanks", name, rows.start)
            arrays = {} if own else {"phantoms": tank_phantoms(count, rng, self.body.wall)}
            model = self._like_this_one(rng)
            if own:
                strengths, images = own.paint(count, rng, (model.mesh, strength), (mesh, contrast))
                conductivities = from_strength(strengths)
            else:
                conductivities = paint_mixed(arrays["phantoms"], model.mesh)
                images = paint_contrast(arrays["phantoms"], mesh)
            voltages = carried_over(self._changes(model, conductivities, rng), self.geometry.reference)
            yield arrays | {"voltages": voltages, "images": images.astype(np.float32, copy=False)}

    def _like_this_one(self, rng: np.random.Generator) -> ForwardModel:
        """A random tank, whose electrodes are a little wider or narrower, and a little out of place."""
        factor = rng.uniform(*_WIDTH_FACTORS)
        body = self.body.varied(factor, rng.normal(0, _SHIFT * 360 / len(self.body), len(self.body)))
        return ForwardModel(*body.with_electrodes(self.rings, CONTACT_IMPEDANCE), self.protocol)

    def _changes(
        self, model: ForwardModel, conductivities: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """(n, M): the relative changes in that tank, with random contacts and gains."""
        count = len(conductivities)
        contact = log_uniform(_CONTACT_IMPEDANCES, (count, 1), rng)
        contact = contact * rng.lognormal(0, _CONTACT_SPREAD, (count, len(self.body)))
        empty = model.voltages(np.ones(conductivities.shape), contact)
        filled = model.voltages(conductivities, contact * rng.lognormal(0, _CONTACT_DRIFT, contact.shape))
        gains = rng.lognormal(0, _GAIN, empty.shape)
        changes, _ = relative_change(filled * gains, empty * gains, self.response.usual.expected)
        return changes + rng.normal(0, _FACTOR_ERROR, (count, 1)) * empty / channel_units(empty)
