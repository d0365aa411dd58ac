"""What the calibrated model gets wrong about a target's frame minus the empty tank's.

Random noise is the smallest part. The rest is drift between the two frames, and flaws of the electronics
that grow with the objects' effect. Each source is a set of patterns with independent Gaussian sizes.
The sizes are those under which the four training frames are most likely. Those of the drift are
then raised two- to sevenfold, since four frames say little about another day in the laboratory.
"""

import numpy as np
from scipy import sparse

from eitrbf.instruments.ktc2023.electronics import DRIVES, FAULTY, NAMES, Electronics, symmetric
from eitrbf.instruments.ktc2023.patterns import CURRENTS, SENSE, SINKS, SOURCES, VALUES
from eitrbf.physics.disc_pixels import pixel_centres
from eitrbf.physics.empty_disc import ELECTRODES

# How far the electronics' settings drift, in their own units. The scale moves with the water's level and
# temperature.
SCALE_DRIFT = 0.25
_DRIFT = {"width": 0.04, "shifts": 0.012, "contacts": 4e-3, "currents": 4e-4, "gains": 8e-4, "leak": 1e-5}
_PATCHINESS = 0.005  # Of the water's conductivity, in patches of the size below.
_PATCH = 0.35
_STRAY_CURRENT = 1e-4  # That enters at one electrode, as a share of the drive.
_TRAINING_SIGNAL = 0.04  # Volts RMS: the change that a training target makes.
_EMPTY_STRENGTH = 0.4  # The flaws that grow with a target have this share of their size without one.

# The flaws' standard deviations: in volts, or as a share of what `flaws` multiplies them with.
_WHITE = 6e-5
_PAIR_GAIN = 9e-4
_READING_GAIN = 8e-5
_DRIVEN_BY_LOAD = 8e-4
_DRIVEN_READING = 4e-4
_FAULTY_READING = 3e-4
_FAULTY_WHEN_DRIVEN = 0.03
_OFFSET = 1.5e-5
_GAIN_BY_SINK = 2e-4
_ELECTRODE_GAIN = 1e-3
_SINK_POTENTIAL = 0.01
_CURRENT = 3e-4
_FAULTY_CURRENT = 6e-4
_CURRENT_BY_LOAD = 1.3e-3
_DRIVE_GAIN = 1.6e-3
_LEAK = 7e-4
_LEAK_BY_SIGNAL = 3e-3
_LEAK_THROUGH_OBJECTS = 1.7e-3
_STRAY_THROUGH_OBJECTS = 1.2e-3

_READ = sparse.kron(sparse.eye_array(len(DRIVES)), sparse.csr_array(SENSE.T), "csr")
_ALL = np.zeros_like(DRIVES)


class ErrorModel:
    """The error is `drift` @ ξ + `flaws(change)` @ ξ' for standard normal ξ and ξ', in volts."""

    def __init__(self, electronics: Electronics) -> None:
        self.electronics = electronics
        self.by_scale = electronics.sensitivities[:, NAMES == "scale"][:, 0]
        by_setting = {
            name: size * electronics.sensitivities[:, name == NAMES] for name, size in _DRIFT.items()
        }
        water = electronics["scale"] * electronics.tank.resistance
        self.drift = np.column_stack(
            [
                SCALE_DRIFT * self.by_scale,
                *by_setting.values(),
                2 * by_setting["contacts"].sum(axis=1),
                _STRAY_CURRENT * _stray_currents(water),
                _PATCHINESS * electronics.response @ self._patches(),
            ]
        )

    def covariance(self, changes: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """Of the values that the mask `kept` picks, on average over changes of resistance (n, 528)."""
        flaws = sparse.hstack([self.flaws(change) for change in changes], "csr")[kept].tocsc()
        flaws /= np.sqrt(len(changes))
        # A sparse product is far slower than a dense one on the few patterns that reach every drive.
        is_wide = np.diff(flaws.indptr) > len(DRIVES)
        wide = np.hstack([self.drift[kept], flaws[:, is_wide].toarray()])
        narrow = flaws[:, ~is_wide]
        return wide @ wide.T + (narrow @ narrow.T).toarray()

    def flaws(self, change: np.ndarray) -> sparse.csr_array:
        """(528,) -> (2356, patterns)"""
        electronics = self.electronics
        resistance = self.electronics.tank.resistance
        empty = electronics.potentials(resistance)
        signal = electronics.potentials(resistance + symmetric(change)) - empty
        water = electronics["scale"] * resistance
        objects = electronics["scale"] * symmetric(change)
        load = signal[DRIVES, SOURCES, None]
        # 1 for a target as strong as the training targets.
        strength = np.hypot(_EMPTY_STRENGTH, (signal @ SENSE).std() / _TRAINING_SIGNAL)
        ones = np.ones_like(empty)
        driven = np.abs(CURRENTS)
        faulty = np.eye(ELECTRODES)[FAULTY]
        misreading = _DRIVEN_READING * driven + faulty * (_FAULTY_READING + _FAULTY_WHEN_DRIVEN * driven)
        common = signal.mean(axis=1, keepdims=True)
        current = strength * (_CURRENT + _FAULTY_CURRENT * driven[:, [FAULTY]])
        sources = [
            # Readings.
            sparse.diags_array(np.hypot(_WHITE, _PAIR_GAIN * signal @ SENSE).ravel()),
            _each_electrode(np.hypot(_READING_GAIN * signal, _DRIVEN_BY_LOAD * load * driven), DRIVES),
            _each_electrode(strength * misreading, DRIVES),
            _each_electrode(np.hypot(_OFFSET, _GAIN_BY_SINK * (signal - common)), SINKS),
            _each_electrode(_OFFSET * ones, SOURCES),
            # Gains, and the potential of the sink, which shows through unequal gains.
            _each_electrode(_ELECTRODE_GAIN * signal, _ALL),
            _together(_SINK_POTENTIAL * ones * electronics["gains"], DRIVES),
            # The current that a source delivers.
            _together(np.hypot(current, _CURRENT_BY_LOAD * load) * empty, DRIVES),
            _together(_DRIVE_GAIN * signal, DRIVES),
            # Leaks.
            _together(np.hypot(_LEAK * strength, _LEAK_BY_SIGNAL * common) * water[SINKS], DRIVES),
            _together(_LEAK_THROUGH_OBJECTS * objects[SINKS], DRIVES),
            sparse.csr_array(_STRAY_THROUGH_OBJECTS * _stray_currents(objects)),
        ]
        return sparse.hstack(sources, "csr")

    def _patches(self) -> np.ndarray:
        """(528, patches): the change of resistance from a smooth random conductivity of variance 1."""
        side = 48
        points = pixel_centres(side).ravel()
        points = points[np.abs(points) < 0.97]
        patches = np.exp(-(np.abs(points[:, None] - 1.2 * pixel_centres(8).ravel()) ** 2) / _PATCH**2)
        patches /= np.linalg.norm(patches, axis=1, keepdims=True)
        return self.electronics.tank.sensitivity(points).T @ patches * (2 / side) ** 2


def _stray_currents(resistance: np.ndarray) -> np.ndarray:
    """(2356, 32): the frame of a unit current that enters at one electrode during every drive."""
    return ((resistance[:, None] - resistance[SINKS]) @ SENSE).reshape(ELECTRODES, VALUES).T


def _together(potentials: np.ndarray, groups: np.ndarray) -> sparse.csr_array:
    """Errors shaped like `potentials` (76, 32), with one size for each group of drives."""
    return _read(potentials, groups.repeat(ELECTRODES))


def _each_electrode(potentials: np.ndarray, groups: np.ndarray) -> sparse.csr_array:
    """The same, with one size for each electrode in each group."""
    return _read(potentials, np.add.outer(groups * ELECTRODES, np.arange(ELECTRODES)).ravel())


def _read(potentials: np.ndarray, columns: np.ndarray) -> sparse.csr_array:
    return _READ @ sparse.csr_array((potentials.ravel(), (np.arange(potentials.size), columns)))
