"""The paper's data set and its variants: inclusions in an exact body, read by an ideal instrument."""

from dataclasses import replace
from functools import partial

import numpy as np

from eitrbf.cache import Blocks, Cache
from eitrbf.datasets import thorax
from eitrbf.datasets.dataset import Dataset, Split
from eitrbf.datasets.settings import DataPlan, Measuring, Setup, SimulatedData
from eitrbf.datasets.setups import forward_model, setup_geometry
from eitrbf.instruments.instrument import Instrument, Scaling
from eitrbf.phantoms.inclusions import PhantomFamily, disc_wall_distance
from eitrbf.phantoms.painting import paint, phantom_voltages
from eitrbf.physics.geometry import Geometry
from eitrbf.progress import progress
from eitrbf.seeds import generator, log_uniform
from eitrbf.threads import row_blocks

_BLOCK = 2000  # Always drawn whole, so that a smaller split is the start of a larger one.
_CONTACT_FACTORS = (0.1, 100.0)
_DISPLACEMENT = 0.05  # Largest shift of an electrode, as a share of the gap to the next.
_PHANTOMS_PER_DISPLACEMENT = 25
# These test sets keep the phantoms of `test` and change the measurement.
_REMEASURED = ("contact", "displaced", "fine")


def plan(data: SimulatedData) -> DataPlan:
    outputs = thorax.TRIANGLES if data.outline == "thorax" else 4 * data.image_rings**2
    return DataPlan(data.train, data.tests, data.electrodes * (data.electrodes - 3), outputs)


def load(data: SimulatedData, measuring: Measuring, cache: Cache) -> Dataset:
    geometry = setup_geometry(data, cache)
    splits = {}
    for split, size in {"train": data.train, **data.tests}.items():
        key = [data.recipe, split, size, measuring.seed, measuring.normalize]
        build = partial(_simulate, data, geometry, split, size, measuring, cache)
        splits[split] = Split(**cache.arrays("split", key, build))
    return Dataset(
        geometry,
        Instrument(measuring.noise_kind, Scaling(measuring.normalize)),
        "conductivity",
        splits,
        measuring,
        cache,
        data.model_dump(include=set(Setup.model_fields)),
        scores_train=True,
        is_paper=data.is_paper and measuring.normalize,
    )


def _simulate(
    data: SimulatedData, geometry: Geometry, split: str, size: int, measuring: Measuring, cache: Cache
) -> Blocks:
    family = PhantomFamily(data.shapes, data.radius, data.conductivity, data.resistive)
    family = {
        "ellipses": replace(family, shapes=["ellipse"]),
        "polygons": replace(family, shapes=["polygon"]),
        "resistive": replace(family, resistive=1.0),
    }.get(split, family)
    counts = np.full(_BLOCK, 3) if split == "triple" else 1 + np.arange(_BLOCK) % 2
    model = forward_model(data, geometry.protocol, cache, 2) if split == "fine" else geometry.simulator
    wall = disc_wall_distance if geometry.is_disc else partial(thorax.wall_distance, geometry.image_mesh)

    for rows in progress(row_blocks(size, _BLOCK), f"Simulating {split}"):
        rng = generator(measuring.seed, "phantoms", "test" if split in _REMEASURED else split, rows.start)
        phantoms = family.draw(counts, rng, wall)[: rows.stop - rows.start]
        if split == "displaced":
            voltages = _displaced_voltages(data, geometry, phantoms, rng)
        elif split == "contact":
            factors = log_uniform(_CONTACT_FACTORS, (len(phantoms), data.electrodes), rng)
            voltages = phantom_voltages(model, phantoms, data.contact_impedance * factors)
        else:
            voltages = phantom_voltages(model, phantoms)
        images = Scaling(measuring.normalize)(paint(phantoms, geometry.image_mesh))
        yield {"phantoms": phantoms, "voltages": voltages, "images": images}


def _displaced_voltages(
    setup: Setup, geometry: Geometry, phantoms: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    limit = _DISPLACEMENT * (360 / setup.electrodes - setup.electrode_width)
    groups = []
    for rows in row_blocks(len(phantoms), _PHANTOMS_PER_DISPLACEMENT):
        shifts = rng.uniform(-limit, limit, setup.electrodes)
        model = forward_model(setup, geometry.protocol, Cache(), shifts=shifts)
        groups.append(phantom_voltages(model, phantoms[rows]))
    return np.vstack(groups)
