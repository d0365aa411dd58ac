"""The paper's data set and its variants: inclusions in an exact body, read by an ideal instrument."""

from dataclasses import replace
from functools import partial

import numpy as np

from eitrbf.cache import Blocks, Cache
from eitrbf.datasets.dataset import Dataset, Split
from eitrbf.datasets.own_phantoms import own_phantoms, phantoms_key
from eitrbf.datasets.settings import REMEASURED, DataPlan, Measuring, SimulatedData
from eitrbf.datasets.setups import described, finer_model, setup_geometry
from eitrbf.errors import InputError
from eitrbf.instruments.instrument import Instrument, Scaling
from eitrbf.phantoms.inclusions import PhantomFamily
from eitrbf.phantoms.painting import paint
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.geometry import Geometry
from eitrbf.physics.sensor import Body
from eitrbf.physics.wall import Wall
from eitrbf.progress import progress
from eitrbf.seeds import generator, log_uniform
from eitrbf.threads import row_blocks

_BLOCK = 2000  # Always drawn whole, so that a smaller split is the start of a larger one.
_CONTACT_FACTORS = (0.1, 100.0)
_DISPLACEMENT = 0.05  # Largest shift of an electrode, as a share of the gap to the next.
_PHANTOMS_PER_DISPLACEMENT = 25
_PAINTED_VALUES = 2_500_000  # Conductivities in memory at a time.


def plan(data: SimulatedData) -> DataPlan:
    if data.outline == "disc" and not data.files and not data.phantoms:  # Spares the meshes.
        _check_phantoms(data, None)
        count = int(data.electrodes)
        return DataPlan(data.train, data.tests, count * (count - 3), 4 * data.image_rings**2)
    geometry = setup_geometry(data, Cache())
    assert geometry.body is not None
    if own := own_phantoms(data, geometry.body):
        own.check(geometry.image_mesh)
    else:
        _check_phantoms(data, geometry.body)
    return DataPlan(data.train, data.tests, len(geometry.protocol), len(geometry.image_mesh.triangles))


def load(data: SimulatedData, measuring: Measuring, cache: Cache) -> Dataset:
    geometry = setup_geometry(data, cache)
    assert geometry.body is not None
    sensor = None if data.is_pyeits_thorax else data.sensor
    recipe = [data.recipe, sensor and sensor.key, phantoms_key(data)]
    splits = {}
    for split, size in {"train": data.train, **data.tests}.items():
        key = [recipe, split, size, measuring.seed, measuring.normalize]
        build = partial(_simulate, data, geometry, split, size, measuring)
        draw = None if data.phantoms else partial(_draw, data, split, geometry.body.wall)
        splits[split] = Split(**cache.arrays("split", key, build, f"data={data.label}"), draw=draw)
    return Dataset(
        geometry,
        Instrument(measuring.noise_kind, Scaling(measuring.normalize)),
        "conductivity",
        splits,
        measuring,
        cache,
        described(data, geometry.body),
        sensor,
        scores_train=True,
        is_paper=data.is_paper and measuring.normalize,
    )


def _family(data: SimulatedData, split: str) -> PhantomFamily:
    family = PhantomFamily(data.shapes, data.radius, data.conductivity, data.resistive)
    return {
        "ellipses": replace(family, shapes=["ellipse"]),
        "polygons": replace(family, shapes=["polygon"]),
        "resistive": replace(family, resistive=1.0),
    }.get(split, family)


def _draw(
    data: SimulatedData, split: str, wall: Wall | None, count: int, rng: np.random.Generator
) -> np.ndarray:
    counts = np.full(count, 3) if split == "triple" else 1 + np.arange(count) % 2
    return _family(data, split).draw(counts, rng, wall)


def _check_phantoms(data: SimulatedData, body: Body | None) -> None:
    for split in {"triple", "polygons"} & set(data.tests):
        try:
            _family(data, split).check_fit(3 if split == "triple" else 2, body.wall if body else None)
        except InputError as error:
            raise InputError(
                f"{error}. Lower data.radius, which is in radii of the disc that has the body's area"
            ) from error


def _simulate(data: SimulatedData, geometry: Geometry, split: str, size: int, measuring: Measuring) -> Blocks:
    body = geometry.body
    assert body is not None
    own = own_phantoms(data, body)
    model = finer_model(data, geometry, 2) if split == "fine" else geometry.simulator
    at_a_time = max(32, _PAINTED_VALUES // len(model.mesh.triangles))
    if split == "displaced":
        at_a_time = _PHANTOMS_PER_DISPLACEMENT

    for block in progress(row_blocks(size, _BLOCK), f"Simulating {split}"):
        rng = generator(measuring.seed, "phantoms", "test" if split in REMEASURED else split, block.start)
        phantoms = np.empty(0) if own else _draw(data, split, body.wall, _BLOCK, rng)
        for rows in row_blocks(block.stop - block.start, at_a_time):
            count = rows.stop - rows.start
            if split == "displaced":
                model = _displaced(data, body, geometry, rng)
            if own:
                fine, images = own.paint(
                    count, rng, (model.mesh, np.asarray), (geometry.image_mesh, np.asarray)
                )
            else:
                fine, images = (paint(phantoms[rows], mesh) for mesh in (model.mesh, geometry.image_mesh))
            contact = None
            if split == "contact":
                contact = data.contact_impedance * log_uniform(_CONTACT_FACTORS, (count, len(body)), rng)
            arrays = {
                "voltages": model.voltages(fine, contact),
                "images": Scaling(measuring.normalize)(images),
            }
            yield arrays if own else arrays | {"phantoms": phantoms[rows]}


def _displaced(data: SimulatedData, body: Body, geometry: Geometry, rng: np.random.Generator) -> ForwardModel:
    limits = _DISPLACEMENT * body.gaps
    moved = replace(body, middles=body.middles + rng.uniform(-limits, limits))
    return ForwardModel(*moved.with_electrodes(data.rings, data.contact_impedance), geometry.protocol)
