"""Simulated water tanks that vary as real ones do: objects, electrodes, contacts, gains and noise."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from eitrbf.cache import Blocks, Cache
from eitrbf.datasets.dataset import Dataset, Split
from eitrbf.datasets.settings import DataPlan, Measuring, Setup, TankData
from eitrbf.datasets.setups import COARSE_RINGS, forward_model, setup_geometry
from eitrbf.instruments.instrument import channel_units
from eitrbf.instruments.tank import NOISE_LEVELS, carried_over, relative_change, tank_instrument
from eitrbf.instruments.usual_changes import usual_changes
from eitrbf.phantoms.contrast import paint_contrast, paint_mixed
from eitrbf.phantoms.tank import tank_phantoms
from eitrbf.physics.geometry import Geometry
from eitrbf.physics.ideal_disc import disc_frame
from eitrbf.physics.protocol import Protocol, skip_protocol
from eitrbf.progress import progress
from eitrbf.readers.change import Change
from eitrbf.seeds import generator, log_uniform
from eitrbf.threads import row_blocks
from eitrbf.validation import validated

_PHANTOMS_PER_TANK = {"train": 400, "validation": 50, "test": 50}
_LEAST_RINGS = 24
# For water of conductivity 1 in a tank of radius 1.
_CONTACT_IMPEDANCE = 0.03
_CONTACT_IMPEDANCES = (0.003, 0.3)
_WIDTH_FACTORS = (0.7, 1.3)
# Standard deviations, each as a share.
_SHIFT = 0.02  # Of an electrode, against the spacing.
_CONTACT_SPREAD = 0.4  # Between the electrodes of a tank.
_CONTACT_DRIFT = 0.05  # Between the reference and the frame.
_GAIN = 0.03  # Of a channel.
_FACTOR_ERROR = 0.005  # With noise or dead channels, the frame's overall factor is found a little off.


def plan(data: TankData) -> DataPlan:
    return DataPlan(data.train, data.tests, len(_protocol(data)), 4 * data.image_rings**2)


def load(data: TankData, measuring: Measuring, cache: Cache) -> Dataset:
    tank = Tank(data, _protocol(data))
    tests = {name: tank.split(name, size, measuring.seed, cache) for name, size in data.tests.items()}
    return tank.dataset(measuring, cache, **tests)


def _protocol(data: TankData) -> Protocol:
    return skip_protocol(data.electrodes, data.drive_skip, data.sense_skip)


def noise_level(change: Change) -> float:
    """The usual level nearest to what reciprocity shows, so that like measurements share a fitted model."""
    measured = max(float(np.median(change.noise[change.usable])), NOISE_LEVELS[0])
    return min(NOISE_LEVELS, key=lambda level: abs(np.log(level / measured)))


def whole_frames(change: Change) -> np.ndarray:
    """(n, M): the measured changes as a simulated tank would give them, so that methods know them.

    Each dead channel is estimated from those that work. Methods read the noise from reciprocal values that
    disagree, so half frames are given the disagreement that goes with their noise.
    """
    usual = usual_changes(change.protocol)
    share = change.noise / np.maximum(change.size, 1e-12)
    values = usual.filler.fill(change.values.astype(float), ~change.alive, share)
    if change.is_half:
        noise = generator(0, "half frames").standard_normal((1, len(change.protocol)))
        values += np.sqrt(2) * change.noise[:, None] * usual.reciprocity.fit(noise, noise != 0).residual
    return values


@dataclass(frozen=True, eq=False)
class Tank:
    """The source of simulations for one ring of electrodes, numbered clockwise from the top."""

    data: TankData
    protocol: Protocol

    @cached_property
    def setup(self) -> Setup:
        fields = self.data.model_dump(include=set(Setup.model_fields))
        fields |= {"outline": "disc", "electrode_width": self.data.width, "rotating": False}
        fields |= {"contact_impedance": _CONTACT_IMPEDANCE, "current": np.abs(self.protocol.currents).max()}
        return validated(Setup, fields | {"rings": max(_LEAST_RINGS, self.data.electrodes)}, "data.")

    @cached_property
    def geometry(self) -> Geometry:
        return setup_geometry(self.setup, Cache(), self.protocol, COARSE_RINGS)

    @property
    def key(self) -> object:
        """Tells tanks apart in the cache."""
        patterns = self.protocol.currents, self.protocol.sense, self.protocol.drive
        return [self.setup.model_dump(), *(part.tolist() for part in patterns)]

    def dataset(self, measuring: Measuring, cache: Cache, **tests: Split) -> Dataset:
        splits = {"train": self.split("train", self.data.train, measuring.seed, cache), **tests}
        instrument = tank_instrument(self.geometry.reference, measuring.normalize)
        setup = self.setup.model_dump()
        return Dataset(self.geometry, instrument, "contrast", splits, measuring, cache, setup)

    def split(self, name: str, size: int, seed: int, cache: Cache) -> Split:
        build = partial(self._blocks, name, size, seed)
        return Split(**cache.arrays("split", [self.key, name, size, seed], build))

    def _blocks(self, name: str, size: int, seed: int) -> Blocks:
        for rows in progress(row_blocks(size, _PHANTOMS_PER_TANK[name]), "Simulating tanks"):
            rng = generator(seed, "tanks", name, rows.start)
            phantoms = tank_phantoms(rows.stop - rows.start, rng)
            yield {
                "phantoms": phantoms,
                "voltages": carried_over(self._changes(phantoms, rng), self.geometry.reference),
                "images": paint_contrast(phantoms, self.geometry.image_mesh),
            }

    def _changes(self, phantoms: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(n, M): the relative changes that the phantoms cause in one random tank much like this one."""
        count = len(phantoms)
        electrodes = self.data.electrodes
        spacing = 360 / electrodes
        width = min(self.data.width * rng.uniform(*_WIDTH_FACTORS), 0.95 * spacing)
        slack = 0.4 * (spacing - width)  # Neighbours that move towards each other must not touch.
        shifts = rng.normal(0, _SHIFT * spacing, electrodes).clip(-slack, slack)
        setup = self.setup.model_copy(update={"electrode_width": width})
        model = forward_model(setup, self.protocol, Cache(), shifts=shifts)

        contact = log_uniform(_CONTACT_IMPEDANCES, (count, 1), rng)
        contact = contact * rng.lognormal(0, _CONTACT_SPREAD, (count, electrodes))
        empty = model.voltages(np.ones((count, len(model.mesh.triangles))), contact)
        drifted = contact * rng.lognormal(0, _CONTACT_DRIFT, contact.shape)
        filled = model.voltages(paint_mixed(phantoms, model.mesh), drifted)
        gains = rng.lognormal(0, _GAIN, empty.shape)
        changes, _ = relative_change(filled * gains, empty * gains, disc_frame(self.protocol))
        return changes + rng.normal(0, _FACTOR_ERROR, (count, 1)) * empty / channel_units(empty)
