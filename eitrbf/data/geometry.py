"""The meshes, electrodes and protocol of a set-up."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from eitrbf.data import thorax
from eitrbf.data.cache import Cache
from eitrbf.data.phantoms import disc_wall_distance
from eitrbf.data.settings import Setup
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.protocol import Protocol, skip_protocol
from eitrbf.physics.rings import ring_mesh, ring_with_electrodes


@dataclass(frozen=True)
class Geometry:
    setup: Setup = field(default_factory=Setup)
    cache: Cache = field(default_factory=Cache)

    @property
    def is_ring(self) -> bool:
        """Whether turning the body by one electrode, or mirroring it, leaves it as it was."""
        return self.setup.outline == "disc"

    @cached_property
    def image_mesh(self) -> Mesh:
        return ring_mesh(self.setup.image_rings) if self.is_ring else thorax.thorax_mesh(self.cache)

    @cached_property
    def protocol(self) -> Protocol:
        setup = self.setup
        return skip_protocol(
            setup.electrodes,
            setup.drive_skip,
            setup.sense_skip,
            current=setup.current,
            rotating=setup.rotating,
        )

    @cached_property
    def simulator(self) -> ForwardModel:
        """The model that makes the data."""
        return self.forward_model()

    @cached_property
    def reference(self) -> np.ndarray:
        """(M,): the voltages of the body with no inclusion."""
        return self.simulator.voltages(np.ones(len(self.simulator.mesh.triangles)))

    def forward_model(self, halvings: int = 0, shifts: ArrayLike = 0.0) -> ForwardModel:
        """The simulator with its triangles' sides halved so many times, and electrodes shifted in degrees."""
        setup = self.setup
        if self.is_ring:
            body = ring_with_electrodes(
                setup.rings << halvings,
                setup.electrodes,
                setup.electrode_width,
                setup.contact_impedance,
                shifts=shifts,
            )
        else:
            body = thorax.with_electrodes(self.image_mesh, halvings, setup.contact_impedance)
        return ForwardModel(*body, self.protocol)

    def wall_distance(self, points: np.ndarray) -> np.ndarray:
        """(n, 2) -> (n,), negative outside the body."""
        return disc_wall_distance(points) if self.is_ring else thorax.wall_distance(self.image_mesh, points)
