"""From the settings of a set-up to its body, its meshes and its simulator."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from eitrbf.cache import Cache
from eitrbf.datasets import thorax
from eitrbf.datasets.settings import (
    SENSOR_KEYS,
    ChestData,
    ScoredBySimulation,
    SensorKeys,
    Setup,
    names_a_file,
    paper_data,
)
from eitrbf.errors import InputError
from eitrbf.phantoms.chest import chest_wall, wall_through
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.geometry import Geometry
from eitrbf.physics.protocol import Protocol, skip_protocol
from eitrbf.physics.sensor import Body, Sensor
from eitrbf.physics.wall import Wall, boundary_loops
from eitrbf.readers.sensor import ARRAY_ENDINGS, read_electrodes, read_sensor

COARSE_RINGS = 14  # A tank's images are finer than the classical methods can resolve, or afford.


def sensor_of(keys: SensorKeys, **given: Any) -> Sensor:
    """`given` has any of outline, electrodes and protocol, as `read_sensor` takes them, in place of those keys."""
    parts = {key: getattr(keys, key) for key in SENSOR_KEYS} | given
    if isinstance(parts["electrodes"], int) and "electrodes" not in given:
        parts["electrodes"] = None
    if isinstance(parts["outline"], str) and not names_a_file("outline", parts["outline"]):
        parts["outline"] = _built_in_wall(parts["outline"], read_electrodes(parts["electrodes"]), keys)
    sensor = read_sensor(**parts)
    paper = paper_data()
    if (
        isinstance(keys.electrodes, int)
        and sensor.electrodes
        and keys.electrodes not in (sensor.electrodes, paper.electrodes)
    ):
        raise InputError(
            f"data.electrodes={keys.electrodes}, but the set-up has {sensor.electrodes} electrodes"
        )
    usual_width = paper.electrode_width if isinstance(keys, Setup) else None
    if sensor.has_widths and keys.electrode_width != usual_width:
        raise InputError("the table of the electrodes gives their widths, so leave out the electrode width")
    return sensor


def _built_in_wall(name: str, places: np.ndarray | None, keys: SensorKeys) -> Wall | None:
    if name == "thorax":
        return Wall.of(*boundary_loops(thorax.thorax_mesh(Cache())))
    if name == "chest":
        return chest_wall() if places is None else wall_through(places[:, :2])
    if places is None and isinstance(keys, ChestData):
        return Wall.circle(np.zeros(2), 1.0)  # A round chest has none of a disc's symmetry.
    return None


def body_and_protocol(keys: SensorKeys, sensor: Sensor) -> tuple[Body, Protocol]:
    count = sensor.electrodes or int(keys.electrodes)
    skips = keys.drive_skip, keys.sense_skip
    protocol = sensor.protocol or skip_protocol(
        count, *skips, rotating=isinstance(keys, Setup) and keys.rotating
    )
    if isinstance(keys, Setup) and keys.current != paper_data().current:
        if Path(keys.protocol or "").suffix.lower() in ARRAY_ENDINGS:
            raise InputError("data.protocol gives the currents, so leave out data.current")
        currents = keys.current * (protocol.currents / paper_data().current)
        protocol = Protocol(currents, protocol.sense, protocol.drive)
    return sensor.body(count, keys.electrode_width), protocol


def geometry_of(
    body: Body, simulator: ForwardModel, image_rings: int, coarse_rings: int | None = None
) -> Geometry:
    mesh = body.mesh(image_rings)
    coarse = body.mesh(coarse_rings) if coarse_rings and coarse_rings < image_rings else mesh
    return Geometry(mesh, coarse, simulator, body.wall is None, body)


def setup_geometry(setup: Setup, cache: Cache) -> Geometry:
    if setup.is_pyeits_thorax:
        mesh = thorax.thorax_mesh(cache)
        _, protocol = body_and_protocol(setup, Sensor())
        parts = thorax.with_electrodes(mesh, 0, setup.contact_impedance)
        return Geometry(mesh, mesh, ForwardModel(*parts, protocol), body=thorax.body(*parts))
    return _geometry(setup, setup.sensor)


@lru_cache(maxsize=1)  # For the runs of a sweep. A sensor from files is read anew, and so never found here.
def _geometry(setup: Setup, sensor: Sensor) -> Geometry:
    body, protocol = body_and_protocol(setup, sensor)
    simulator = ForwardModel(*body.with_electrodes(setup.rings, setup.contact_impedance), protocol)
    return geometry_of(body, simulator, setup.image_rings)


def drawn_setup(keys: SensorKeys) -> tuple[Body, Protocol]:
    """As `body_and_protocol`, but also for pyEIT's thorax."""
    if isinstance(keys, Setup) and keys.is_pyeits_thorax:
        geometry = setup_geometry(keys, Cache())
        assert geometry.body is not None
        return geometry.body, geometry.protocol
    return body_and_protocol(keys, keys.sensor)


def finer_model(setup: Setup, geometry: Geometry, halvings: int) -> ForwardModel:
    """With the triangles' sides halved so many times."""
    if setup.is_pyeits_thorax:
        parts = thorax.with_electrodes(geometry.image_mesh, halvings, setup.contact_impedance)
    else:
        assert geometry.body is not None
        parts = geometry.body.with_electrodes(setup.rings << halvings, setup.contact_impedance)
    return ForwardModel(*parts, geometry.protocol)


def described(setup: ScoredBySimulation, body: Body) -> dict[str, Any]:
    """For a saved model, which holds what the files said and so need not name them."""
    own: dict[str, Any] = dict.fromkeys(setup.files, "own") | {"electrodes": len(body)}
    if setup.phantoms:
        own["phantoms"] = "own"
    return setup.model_dump(include=set(Setup.model_fields)) | own
