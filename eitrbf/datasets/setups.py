"""From the settings of a set-up to its meshes and its simulator."""

from numpy.typing import ArrayLike

from eitrbf.cache import Cache
from eitrbf.datasets import thorax
from eitrbf.datasets.settings import Setup
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.geometry import Geometry
from eitrbf.physics.protocol import Protocol, skip_protocol
from eitrbf.physics.rings import ring_mesh, ring_with_electrodes

COARSE_RINGS = 14  # A tank's images are finer than the classical methods can resolve, or afford.


def setup_geometry(
    setup: Setup, cache: Cache, protocol: Protocol | None = None, coarse_rings: int | None = None
) -> Geometry:
    """`protocol` takes the place of the one that the set-up describes."""
    if protocol is None:
        skips = setup.drive_skip, setup.sense_skip
        protocol = skip_protocol(setup.electrodes, *skips, current=setup.current, rotating=setup.rotating)
    is_disc = setup.outline == "disc"
    mesh = ring_mesh(setup.image_rings) if is_disc else thorax.thorax_mesh(cache)
    coarse = ring_mesh(coarse_rings) if coarse_rings and coarse_rings < setup.image_rings else mesh
    return Geometry(mesh, coarse, forward_model(setup, protocol, cache), is_disc)


def forward_model(
    setup: Setup, protocol: Protocol, cache: Cache, halvings: int = 0, shifts: ArrayLike = 0.0
) -> ForwardModel:
    """With the triangles' sides halved so many times, and the electrodes shifted in degrees."""
    if setup.outline == "thorax":
        body = thorax.with_electrodes(thorax.thorax_mesh(cache), halvings, setup.contact_impedance)
    else:
        electrodes = setup.electrodes, setup.electrode_width, setup.contact_impedance
        body = ring_with_electrodes(setup.rings << halvings, *electrodes, shifts=shifts)
    return ForwardModel(*body, protocol)
