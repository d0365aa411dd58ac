"""What simulated tanks and chests share: frames are relative changes, which measured ones can stand in for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np

from eitrbf.cache import Blocks, Cache
from eitrbf.datasets.dataset import Dataset, Split
from eitrbf.datasets.settings import DataPlan, Measuring, RealisticData
from eitrbf.datasets.setups import COARSE_RINGS, body_and_protocol, described, geometry_of
from eitrbf.instruments.instrument import Filler, Instrument
from eitrbf.instruments.response import Response
from eitrbf.phantoms.contrast import Quantity
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.geometry import Geometry
from eitrbf.physics.protocol import Protocol
from eitrbf.physics.sensor import CONTACT_IMPEDANCE, Body, Sensor
from eitrbf.readers.change import Change
from eitrbf.seeds import generator


@dataclass(frozen=True, eq=False)
class Simulations:
    """The source of them for one set-up. The sensor and the protocol go before what `data` says of those."""

    quantity: ClassVar[Quantity]
    least_rings: ClassVar[int]

    data: RealisticData
    sensor: Sensor
    protocol: Protocol

    @classmethod
    def of(cls, data: RealisticData) -> Self:
        sensor = data.sensor
        _, protocol = body_and_protocol(data, sensor)
        return cls(data, sensor, protocol.only_trusted())

    @cached_property
    def body(self) -> Body:
        return self.sensor.body(len(self.protocol.currents), self.data.electrode_width)

    @property
    def rings(self) -> int:
        return max(self.least_rings, len(self.body))

    @cached_property
    def simulator(self) -> ForwardModel:
        """Of the usual body, which is all that a method is told of."""
        return ForwardModel(*self.body.with_electrodes(self.rings, CONTACT_IMPEDANCE), self.protocol)

    @cached_property
    def geometry(self) -> Geometry:
        return geometry_of(self.body, self.simulator, self.data.image_rings, COARSE_RINGS)

    @cached_property
    def response(self) -> Response:
        return Response(self.simulator, self.geometry.image_mesh, self.geometry.is_disc)

    @property
    def key(self) -> object:
        """Tells sources apart in the cache."""
        return [
            self.quantity,
            self.sensor.key,
            self.body.widths.tolist(),
            self.protocol.key,
            self.data.image_rings,
        ]

    @property
    def draw(self) -> Callable[[int, np.random.Generator], np.ndarray] | None:
        """That of a `Split`."""
        return None

    def instrument(self, normalize: bool) -> Instrument:
        raise NotImplementedError

    def blocks(self, name: str, size: int, seed: int) -> Blocks:
        """The arrays of a split."""
        raise NotImplementedError

    def plan(self) -> DataPlan:
        outputs = len(self.body.mesh(self.data.image_rings).triangles)
        return DataPlan(self.data.train, self.data.tests, len(self.protocol), outputs)

    def benchmark(self, measuring: Measuring, cache: Cache) -> Dataset:
        tests = {
            name: self._split(name, size, measuring.seed, cache) for name, size in self.data.tests.items()
        }
        return self.dataset(measuring, cache, **tests)

    def dataset(self, measuring: Measuring, cache: Cache, **tests: Split) -> Dataset:
        splits = {"train": self._split("train", self.data.train, measuring.seed, cache), **tests}
        setup = described(self.data, self.body) | {
            "electrode_width": float(self.body.widths.mean()),
            "contact_impedance": CONTACT_IMPEDANCE,
            "current": float(np.abs(self.protocol.currents).max()),
            "rotating": False,
            "rings": self.rings,
        }
        instrument = self.instrument(measuring.normalize)
        return Dataset(self.geometry, instrument, self.quantity, splits, measuring, cache, setup, self.sensor)

    def _split(self, name: str, size: int, seed: int, cache: Cache) -> Split:
        build = partial(self.blocks, name, size, seed)
        arrays = cache.arrays("split", [self.key, name, size, seed], build, f"data={self.data.label}")
        return Split(**arrays, draw=self.draw)


def noise_level(change: Change, usual: Sequence[float]) -> float:
    """The usual level nearest to what reciprocity shows, so that like measurements share a fitted model."""
    measured = max(float(np.median(change.noise[change.usable])), usual[0])
    return min(usual, key=lambda level: abs(np.log(level / measured)))


def whole_frames(change: Change, filler: Filler | None = None) -> np.ndarray:
    """(n, M): the measured changes as a simulation would give them, so that methods know them.

    Each dead channel is estimated from those that work, by default as in a tank. Methods read the noise from
    reciprocal values that disagree, so half frames are given the disagreement that goes with their noise.
    """
    usual = change.usual
    share = change.noise / np.maximum(change.size, 1e-12)
    values = (filler or usual.filler).fill(change.values.astype(float), ~change.alive, share)
    if change.is_half:
        noise = generator(0, "half frames").standard_normal((1, len(change.protocol)))
        values += np.sqrt(2) * change.noise[:, None] * usual.reciprocity.fit(noise, noise != 0).residual
    return values
