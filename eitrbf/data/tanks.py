"""Simulated water tanks that vary as real ones do: objects, electrodes, contacts, gains and noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eitrbf.data.measured.change import channel_units, relative_change
from eitrbf.data.measured.likeness import disc_frame
from eitrbf.data.phantoms import COLUMNS, CONDUCTIVITY, A, B, PhantomFamily, place
from eitrbf.data.simulation import phantom_voltages
from eitrbf.errors import InputError
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.protocol import Protocol
from eitrbf.physics.rings import ring_with_electrodes
from eitrbf.progress import progress
from eitrbf.threads import row_blocks

# A share of the phantoms, how many objects they have, and the radii of those.
_CROWDS = (
    (0.04, 1, (0.35, 0.58)),
    (0.24, 1, (0.05, 0.35)),
    (0.32, 2, (0.07, 0.33)),
    (0.30, 3, (0.08, 0.27)),
    (0.10, 4, (0.07, 0.2)),
)
_PHANTOMS_PER_TANK = 400
_CONTACT_IMPEDANCES = (0.003, 0.3)  # For water of conductivity 1 in a tank of radius 1.
NOISE_LEVELS = (3e-4, 0.1)  # Relative to each channel.
MODEL_ERROR = 0.02  # The share of a change that is wrong even where reciprocity holds.


@dataclass(frozen=True, eq=False)
class Tank:
    """A disc with equally spaced electrodes, `electrode_width` degrees wide, clockwise from the top."""

    protocol: Protocol
    electrode_width: float

    def __post_init__(self) -> None:
        if not 0.1 <= self.electrode_width <= 0.95 * self.pitch:
            raise InputError(
                f"--electrode-width is in degrees, from 0.1 to {0.95 * self.pitch:.1f} for {self.electrodes} "
                f"electrodes, not {self.electrode_width:g}. It is 57.3 × width / radius of the tank"
            )

    @property
    def electrodes(self) -> int:
        return len(self.protocol.currents)

    @property
    def pitch(self) -> float:
        return 360 / self.electrodes

    @property
    def key(self) -> object:
        """Tells tanks apart in the cache."""
        protocol = self.protocol
        return [
            self.electrode_width,
            *(part.tolist() for part in (protocol.currents, protocol.sense, protocol.drive)),
        ]

    @cached_property
    def model(self) -> ForwardModel:
        return self._model(self.electrode_width, 0.0)

    @property
    def mesh(self) -> Mesh:
        return self.model.mesh

    def change(self, conductivity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The relative change (n, M) and level (n,) that images (n, E) on `mesh` would cause."""
        empty = self.model.voltages(np.ones(len(self.mesh.triangles)))
        return relative_change(self.model.voltages(conductivity), empty, disc_frame(self.protocol))

    def simulate(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Phantoms (count, 4, 7) and their relative changes (count, M), in tanks much like this one."""
        phantoms, expected = tank_phantoms(count, rng), disc_frame(self.protocol)
        changes = np.empty((count, len(self.protocol)), np.float32)
        for rows in progress(row_blocks(count, _PHANTOMS_PER_TANK), "Simulating tanks"):
            width = min(self.electrode_width * rng.uniform(0.7, 1.3), 0.95 * self.pitch)
            slack = 0.4 * (self.pitch - width)
            model = self._model(width, rng.normal(0, 0.02 * self.pitch, self.electrodes).clip(-slack, slack))
            shape = (rows.stop - rows.start, self.electrodes)
            contact = _log_uniform(_CONTACT_IMPEDANCES, shape[0], rng) * rng.lognormal(0, 0.4, shape)
            empty = model.voltages(np.ones((shape[0], len(model.mesh.triangles))), contact)
            filled = phantom_voltages(model, phantoms[rows], contact * rng.lognormal(0, 0.05, shape))
            gains = rng.lognormal(0, 0.03, empty.shape)
            changes[rows] = relative_change(filled * gains, empty * gains, expected)[0]
            # With noise or dead channels the level is found a little off.
            changes[rows] += rng.normal(0, 0.005, (shape[0], 1)) * empty / channel_units(empty)
        return phantoms, changes

    def _model(self, width: float, shifts: np.ndarray | float) -> ForwardModel:
        rings = max(24, self.electrodes)
        return ForwardModel(
            *ring_with_electrodes(rings, self.electrodes, width, 0.03, shifts=shifts), self.protocol
        )


def tank_phantoms(count: int, rng: np.random.Generator) -> np.ndarray:
    """One to four objects. Most are as metal or plastic are; the rest have any weaker contrast."""
    crowds = rng.choice(len(_CROWDS), count, p=[share for share, _, _ in _CROWDS])
    phantoms = np.zeros((count, _CROWDS[-1][1], len(COLUMNS)))
    for crowd in np.unique(crowds):
        (_, objects, radii), rows = _CROWDS[crowd], crowds == crowd
        singles = np.ones(rows.sum() * objects, int)
        shapes = PhantomFamily(("circle", "circle", "ellipse", "polygon"), radii).draw(singles, rng)
        # A triangle of a circle's area reaches much further, and several would not fit.
        shapes[..., [A, B]] = np.minimum(shapes[..., [A, B]], 1.25 * radii[1])
        phantoms[rows, :objects] = shapes.reshape(-1, objects, len(COLUMNS))
    place(phantoms, rng, clearance=0.02)
    shape = phantoms.shape[:2]
    strength = np.where(
        rng.random(shape) < 0.7, rng.uniform(0.85, 0.99, shape), rng.uniform(0.02, 0.85, shape)
    )
    phantoms[..., CONDUCTIVITY] = ((1 + strength) / (1 - strength)) ** rng.choice([-1, 1], shape)
    return phantoms


def with_noise(
    changes: np.ndarray, rng: np.random.Generator, level: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Noisy changes (n, M) and the noise level (n,) of each: `level`, or any in `NOISE_LEVELS`."""
    levels = (
        _log_uniform(NOISE_LEVELS, len(changes), rng) if level is None else np.full((len(changes), 1), level)
    )
    deviation = np.hypot(levels, MODEL_ERROR * changes).astype(np.float32)
    return changes + deviation * rng.standard_normal(changes.shape, np.float32), levels[:, 0]


def _log_uniform(limits: tuple[float, float], count: int, rng: np.random.Generator) -> np.ndarray:
    return np.exp(rng.uniform(np.log(limits[0]), np.log(limits[1]), (count, 1)))
