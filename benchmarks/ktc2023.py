"""A simulated stand-in for the evaluation set, made to differ from what the method assumes.

Its objects are sharp polygons, many hollow on one side, and some of its metal has a poor contact with the water. Its
solver is the finite element model, with contact impedances. Its instrument is drawn at random, so a run has to
calibrate to it, and has faults that the method's model of the errors lacks.

    python benchmarks/ktc2023.py FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.io import savemat

from eitrbf.instruments.ktc2023.electronics import FAULTY, MEANS, NAMES, SPREADS, Electronics
from eitrbf.instruments.ktc2023.errors import ErrorModel
from eitrbf.instruments.ktc2023.patterns import CURRENTS, SENSE, level_mask
from eitrbf.physics.disc_pixels import pixel_centres
from eitrbf.physics.empty_disc import ELECTRODES, PAIRS
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.outlines import METAL, PLASTIC
from eitrbf.physics.protocol import Protocol
from eitrbf.physics.rings import ring_with_electrodes
from eitrbf.readers.ktc2023 import EVALUATION, REFERENCE, SIDE
from eitrbf.seeds import generator, log_uniform

_FINE = 3 * SIDE  # Pixels on which objects are drawn.
_TURN = np.exp(2j * np.pi * np.arange(120) / 120)
_LETTERS = (
    np.array([0, 2, 2 + 1j, 1 + 1j, 1 + 2j, 2j]),  # L
    np.array([1, 2, 2 + 2j, 3 + 2j, 3 + 3j, 3j, 2j, 1 + 2j]),  # T
    np.array([0, 3, 3 + 3j, 2 + 3j, 2 + 1j, 1 + 1j, 1 + 3j, 3j]),  # U
    np.array([1, 2, 2 + 1j, 3 + 1j, 3 + 2j, 2 + 2j, 2 + 3j, 1 + 3j, 1 + 2j, 2j, 1j, 1 + 1j]),  # A cross.
    np.append(_TURN[20:101], 0.55 * _TURN[100:19:-1] + 0.2),  # C
    _TURN[:61],  # D
)
_SKIN = 0.015  # The thickness of the layer that stands for a metal's contact with the water.
_POOR_CONTACT = 0.4  # The share of the metal objects that have one.
_SKIN_CONDUCTIVITIES = (0.3, 3.0)
# Faults of which the method is not told. All are standard deviations.
_WATER_SLOPE = 0.01  # Of its conductivity, over one radius.
_CONTACT_DRIFT = 0.2  # Of the logarithm of each electrode's impedance.
_SATURATION = 0.003  # The share that the largest reading loses.
_CROSSTALK = 0.001  # From a pair to the next.
_NOISY_ELECTRODE = 3e-4  # Volts.
_BAD_DAYS = (1.0, 6.0)  # A target's factor on those of them that can change, log-uniform.


def write_holdout(folder: Path, levels: tuple[int, ...], targets: int, seed: int, rings: int = 128) -> None:
    """Fill `folder` in the evaluation layout, with `targets` for each level."""
    tank = _MeshedTank(generator(seed, "ktc2023", "holdout"), rings)
    patterns = {"Inj": CURRENTS.T, "Injref": CURRENTS.T, "Mpat": SENSE}
    for level in levels:
        frames = folder / EVALUATION.frames.format(level=level)
        _save(frames / REFERENCE, Uelref=tank.reference[:, None], **patterns)
        for number in range(1, targets + 1):
            rng = generator(seed, "ktc2023", "holdout", level, number)
            classes = _draw_classes(level, rng)
            frame = np.where(level_mask(level), tank.measure(classes, rng), np.nan)
            _save(frames / f"data{number}.mat", Uel=frame[:, None], **patterns)
            _save(folder / EVALUATION.truth.format(level=level, number=number), truth=classes[1::3, 1::3])


def _save(path: Path, **variables: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, variables, do_compression=True)


def resistance_model(
    rings: int, width: float, shifts: np.ndarray, contact: np.ndarray | float
) -> ForwardModel:
    """Its voltages are the 32 × 32 resistance matrix, with rows and columns that sum to zero."""
    identity = np.eye(ELECTRODES)
    protocol = Protocol(
        identity - 1 / ELECTRODES,
        np.tile(identity, (ELECTRODES, 1)),
        np.arange(ELECTRODES).repeat(ELECTRODES),
    )
    mesh, electrodes = ring_with_electrodes(rings, ELECTRODES, width, contact, clockwise=False, shifts=shifts)
    return ForwardModel(mesh, electrodes, protocol)


class _MeshedTank:
    def __init__(self, rng: np.random.Generator, rings: int) -> None:
        settings = MEANS + SPREADS * rng.uniform(-1, 1, len(MEANS))
        settings[NAMES == "scale"] = 2
        settings[np.flatnonzero(NAMES == "gains")[FAULTY]] = 0.97
        self.electronics = electronics = Electronics(settings)
        self.errors = ErrorModel(electronics)
        self.contacts = rng.uniform(5e-4, 2e-3, ELECTRODES)
        self.model = resistance_model(rings, electronics["width"][0], electronics["shifts"], self.contacts)
        self.saturation = abs(rng.normal(0, _SATURATION))
        self.crosstalk = rng.normal(0, _CROSSTALK, SENSE.shape[1])
        self.empty = self._resistance(np.ones(len(self.model.mesh.triangles)), self.contacts)
        self.full_scale = np.abs(electronics.frame(self.empty)).max()
        self.reference = self._read(self.empty)

    def measure(self, classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The frame of a picture of classes, with up to twice the errors that the method expects, and others."""
        day = log_uniform(_BAD_DAYS, (), rng)
        slope = self.model.mesh.centroids @ rng.normal(0, day * _WATER_SLOPE, 2)
        contacts = self.contacts * rng.lognormal(0, day * _CONTACT_DRIFT, ELECTRODES)
        resistance = self._resistance(self._conductivity(classes, rng) * np.exp(slope), contacts)
        flaws = self.errors.flaws((resistance - self.empty)[PAIRS])
        drift = self.errors.drift[:, 1:]
        errors = flaws @ rng.standard_normal(flaws.shape[1]) + drift @ rng.standard_normal(drift.shape[1])
        noisy = np.outer(
            rng.normal(0, day * _NOISY_ELECTRODE, len(CURRENTS)), SENSE[rng.integers(ELECTRODES)]
        )
        return self._read(resistance * rng.uniform(0.9, 1.05)) + rng.uniform(1, 2) * errors + noisy.ravel()

    def _conductivity(self, classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        mesh = self.model.mesh
        spots = np.concatenate(
            [mesh.centroids[:, None], (mesh.corners + mesh.centroids[:, None]) / 2], axis=1
        )
        column, row = ((1 + spots * [1, -1]) * _FINE / 2).astype(int).transpose(2, 0, 1)
        resistivity = np.where(classes == METAL, 10 ** rng.uniform(-3, -1.5), 1.0)
        metals, count = ndimage.label(classes == METAL)
        is_skin = ndimage.distance_transform_edt(metals) <= _SKIN * _FINE / 2
        for number in 1 + np.flatnonzero(rng.random(count) < _POOR_CONTACT):
            resistivity[is_skin & (metals == number)] = 1 / log_uniform(_SKIN_CONDUCTIVITIES, (), rng)
        plastic = (classes[row, column] == PLASTIC).mean(axis=1)
        # Current runs along plastic and into metal, so a cut triangle mixes in parallel or in series.
        return (1 - plastic * (1 - 10 ** rng.uniform(-3, -1.5))) / resistivity[row, column].mean(axis=1)

    def _resistance(self, conductivity: np.ndarray, contacts: np.ndarray) -> np.ndarray:
        return self.model.voltages(conductivity, contacts).reshape(ELECTRODES, ELECTRODES)

    def _read(self, resistance: np.ndarray) -> np.ndarray:
        values = self.electronics.frame(resistance).reshape(len(CURRENTS), -1)
        values = values + self.crosstalk * np.roll(values, 1, axis=1)
        return (values * (1 - self.saturation * (values / self.full_scale) ** 2)).ravel()


def _draw_classes(level: int, rng: np.random.Generator) -> np.ndarray:
    """One to four objects, apart and clear of the wall, on _FINE × _FINE pixels.

    The first stands on the side of the electrodes that the level lacks.
    """
    classes = np.zeros((_FINE, _FINE), np.uint8)
    blocked = np.abs(pixel_centres(_FINE)) > 0.95
    blind = 1j * np.exp(2j * np.pi * (level - 1.5) / ELECTRODES)
    for number in range(rng.choice([1, 2, 3, 4], p=[0.05, 0.3, 0.5, 0.15])):
        outline = _draw_outline(rng) * rng.uniform(0.1, 0.33) * np.exp(2j * np.pi * rng.random())
        centres = rng.uniform(-0.8, 0.8, (100, 2)) @ [1, 1j]
        for centre in centres if number else 0.5 * blind + 0.4 * centres:
            corners = (1 + 1j + (centre + outline).conj()) * _FINE / 2
            picture = Image.new("1", classes.shape)
            ImageDraw.Draw(picture).polygon(corners.view(float).tolist(), 1)
            inside = np.asarray(picture)
            if not (inside & blocked).any():
                classes[inside] = rng.choice([PLASTIC, METAL])
                blocked |= ndimage.maximum_filter(inside, _FINE // 20)
                break
    return classes


def _draw_outline(rng: np.random.Generator) -> np.ndarray:
    """The corners of a shape about the origin, with the area of the unit disc."""
    corners = rng.integers(3, 7)
    outline = [
        _TURN,
        _TURN.real * rng.uniform(1.2, 2.5) + 1j * _TURN.imag,
        np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]) + rng.uniform(0, 1.5) * np.array([1, -1, -1, 1]),
        _TURN[:: len(_TURN) // corners],
        np.exp(2j * np.pi * (np.arange(corners) + rng.uniform(-0.25, 0.25, corners)) / corners),
        _TURN[:: len(_TURN) // (2 * corners)] * np.tile([1, rng.uniform(0.4, 0.7)], corners),  # A star.
        _LETTERS[rng.integers(len(_LETTERS))],
    ][rng.choice(7, p=[0.2, 0.1, 0.15, 0.15, 0.1, 0.1, 0.2])]
    area = (outline.conj() * np.roll(outline, -1)).imag.sum() / 2
    return (outline - outline.mean()) * np.sqrt(np.pi / area)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write the simulated hold-out of docs/ktc2023.md.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--targets", type=int, default=6, help="for each level")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    write_holdout(arguments.folder, tuple(range(1, 8)), arguments.targets, arguments.seed)
