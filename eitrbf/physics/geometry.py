"""A set-up: the body's meshes, its electrodes and its protocol, and what symmetry they have."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eitrbf.arrays import frozen
from eitrbf.errors import InputError
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.protocol import Protocol
from eitrbf.physics.sensor import Body


class Move(NamedTuple):
    """The body is mirrored left to right if asked, then turned clockwise by `turn` whole circles."""

    turn: float
    mirror: bool = False

    def origins(self, points: np.ndarray) -> np.ndarray:
        """Where in the body the points (..., 2) of the moved body were before."""
        cos, sin = np.cos(2 * np.pi * self.turn), np.sin(2 * np.pi * self.turn)
        turned_back = points @ np.array([[cos, sin], [-sin, cos]])
        return turned_back * [-1, 1] if self.mirror else turned_back


@dataclass(frozen=True, eq=False)
class Geometry:
    image_mesh: Mesh
    coarse_mesh: Mesh  # For methods whose cost grows with the cube of the triangles. Often the image mesh.
    forward: ForwardModel | None = None  # A user's own arrays come without.
    is_disc: bool = False  # The unit disc, with evenly spaced electrodes.
    body: Body | None = None  # That the meshes were made of. It knows the user's unit.

    @property
    def simulator(self) -> ForwardModel:
        if self.forward is None:
            raise InputError("this data set has no electrodes or protocol, so nothing can be simulated on it")
        return self.forward

    @property
    def protocol(self) -> Protocol:
        return self.simulator.protocol

    def in_units(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 2) of a mesh, in the unit of the user's outline or electrodes."""
        return self.body.in_units(points) if self.body else points

    @cached_property
    def reference(self) -> np.ndarray:
        """(M,): the voltages of the body with no inclusion. Read-only, since the runs of a sweep share it."""
        return frozen(self.simulator.voltages(np.ones(len(self.simulator.mesh.triangles))))

    @cached_property
    def symmetries(self) -> dict[Move, tuple[np.ndarray, np.ndarray]]:
        """For each turn by whole electrodes, and then each mirrored one: the moved body's frame as
        `frame[places] × factors`. Empty unless all of them only reorder a frame.
        """
        if not self.is_disc:
            return {}
        count = len(self.protocol.currents)
        found = {}
        for direction in (1, -1):
            for steps in range(count):
                order = (direction * np.arange(count) + steps) % count
                match = self.protocol.match(self.protocol.driven[:, order], self.protocol.sense[:, order])
                if match is None or not np.allclose(np.abs(match[1]), 1):
                    return {}
                found[Move(steps / count, mirror=direction < 0)] = match
        return found

    @cached_property
    def evening_gains(self) -> np.ndarray:
        """(M,). The mesh lacks the ring's symmetry, most of all at the electrodes. These factors give it to the
        empty body's voltages.
        """
        empty = self.reference
        even = np.mean([empty[places] * factors for places, factors in self.symmetries.values()], axis=0)
        return np.divide(even, empty, out=np.ones(len(empty)), where=np.abs(even - empty) < np.abs(empty) / 4)

    def moved_voltages(self, voltages: np.ndarray, move: Move) -> np.ndarray:
        """(n, M): what the same bodies would give after one of the `symmetries`."""
        places, factors = self.symmetries[move]
        changes = (voltages - self.reference) * self.evening_gains
        return self.reference + changes[:, places] * factors / self.evening_gains
