"""The phantoms, voltages and images of one split, block by block."""

from dataclasses import replace

import numpy as np

from eitrbf.data.cache import Blocks
from eitrbf.data.geometry import Geometry
from eitrbf.data.noise import unit_rows
from eitrbf.data.painting import paint
from eitrbf.data.phantoms import PhantomFamily
from eitrbf.data.settings import SimulatedData
from eitrbf.physics.forward import ForwardModel
from eitrbf.progress import progress
from eitrbf.seeds import generator
from eitrbf.threads import row_blocks

_BLOCK = 2000  # Always drawn whole, so that a smaller split is the start of a larger one.
_PAINTED_VALUES = 2_500_000  # Conductivities in memory at a time.
CONTACT_FACTORS = (0.1, 100.0)
DISPLACEMENT = 0.05  # Largest shift of an electrode, as a share of the gap to the next.
_PHANTOMS_PER_DISPLACEMENT = 25
# These test sets keep the phantoms of `test` and change the measurement.
_REMEASURED = ("contact", "displaced", "fine")


def simulate_split(data: SimulatedData, geometry: Geometry, split: str, seed: int, normalize: bool) -> Blocks:
    family = PhantomFamily(data.shapes, data.radius, data.conductivity, data.resistive)
    family = {
        "ellipses": replace(family, shapes=["ellipse"]),
        "polygons": replace(family, shapes=["polygon"]),
        "resistive": replace(family, resistive=1.0),
    }.get(split, family)
    counts = np.full(_BLOCK, 3) if split == "triple" else 1 + np.arange(_BLOCK) % 2
    model = geometry.forward_model(halvings=2) if split == "fine" else geometry.simulator

    for rows in progress(row_blocks(data.sizes[split], _BLOCK), f"Simulating {split}"):
        rng = generator(seed, "phantoms", "test" if split in _REMEASURED else split, rows.start)
        phantoms = family.draw(counts, rng, geometry.wall_distance)[: rows.stop - rows.start]
        if split == "displaced":
            voltages = _displaced_voltages(geometry, phantoms, rng)
        elif split == "contact":
            factors = np.exp(
                rng.uniform(
                    np.log(CONTACT_FACTORS[0]), np.log(CONTACT_FACTORS[1]), (len(phantoms), data.electrodes)
                )
            )
            voltages = phantom_voltages(model, phantoms, data.contact_impedance * factors)
        else:
            voltages = phantom_voltages(model, phantoms)
        images = paint(phantoms, geometry.image_mesh)
        yield {
            "phantoms": phantoms,
            "voltages": voltages,
            "images": unit_rows(images) if normalize else images,
        }


def phantom_voltages(
    model: ForwardModel, phantoms: np.ndarray, impedance: np.ndarray | None = None
) -> np.ndarray:
    """(n, M), with the electrodes' own contact impedances or with `impedance` (n, L)."""
    voltages = np.empty((len(phantoms), len(model.protocol)))
    for rows in row_blocks(len(phantoms), max(32, _PAINTED_VALUES // len(model.mesh.triangles))):
        conductivity = paint(phantoms[rows], model.mesh)
        voltages[rows] = model.voltages(conductivity, None if impedance is None else impedance[rows])
    return voltages


def _displaced_voltages(geometry: Geometry, phantoms: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    setup = geometry.setup
    limit = DISPLACEMENT * (360 / setup.electrodes - setup.electrode_width)
    groups = []
    for rows in row_blocks(len(phantoms), _PHANTOMS_PER_DISPLACEMENT):
        model = geometry.forward_model(shifts=rng.uniform(-limit, limit, setup.electrodes))
        groups.append(phantom_voltages(model, phantoms[rows]))
    return np.vstack(groups)
