"""What the calibrated model gets wrong about a target's frame minus the empty tank's.

Random noise is the smallest part. The rest is drift between the two frames, and flaws of the electronics
that grow with the objects' effect. Each source is a set of patterns with independent Gaussian sizes.
The sizes are those under which the four training frames are most likely. Those of the drift are
then raised two- to sevenfold, since four frames say little about another day in the laboratory.
"""

import numpy as np
from scipy import sparse

from eitrbf.data.ktc2023.files import CURRENTS, SENSE, SINKS, SOURCES, VALUES
from eitrbf.data.ktc2023.instrument import DRIVES, FAULTY, NAMES, Instrument, symmetric
from eitrbf.data.ktc2023.shapes import pixel_centres
from eitrbf.data.ktc2023.tank import ELECTRODES

# How far the instrument's settings drift, in their own units. The scale moves with the water's level and
# temperature.
SCALE_DRIFT = 0.25
_DRIFT = {"width": 0.04, "shifts": 0.012, "contacts": 4e-3, "currents": 4e-4, "gains": 8e-4, "leak": 1e-5}
_PATCHINESS = 0.005  # Of the water's conductivity, in patches of the size below.
_PATCH = 0.35
_WHITE = 6e-5  # Volts.

_READ = sparse.kron(sparse.eye_array(len(DRIVES)), sparse.csr_array(SENSE.T), "csr")
_ALL = np.zeros_like(DRIVES)


class Noise:
    """The error is `drift` @ ξ + `flaws(change)` @ ξ' for standard normal ξ and ξ', in volts."""

    def __init__(self, instrument: Instrument) -> None:
        self.instrument = instrument
        self.by_scale = instrument.sensitivities[:, NAMES == "scale"][:, 0]
        by_setting = {
            name: size * instrument.sensitivities[:, name == NAMES] for name, size in _DRIFT.items()
        }
        water = instrument["scale"] * instrument.tank.resistance
        self.drift = np.column_stack(
            [
                SCALE_DRIFT * self.by_scale,
                *by_setting.values(),
                2 * by_setting["contacts"].sum(axis=1),
                1e-4 * _stray_currents(water),
                _PATCHINESS * instrument.response @ self._patches(),
            ]
        )

    def covariance(self, change: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """Of the values that the mask `kept` picks, when objects change the resistances by `change`."""
        flaws = self.flaws(change)[kept]
        return self.drift[kept] @ self.drift[kept].T + (flaws @ flaws.T).toarray()

    def flaws(self, change: np.ndarray) -> sparse.csr_array:
        """(528,) -> (2356, patterns)"""
        instrument, resistance = self.instrument, self.instrument.tank.resistance
        empty = instrument.potentials(resistance)
        signal = instrument.potentials(resistance + symmetric(change)) - empty
        water, objects = instrument["scale"] * resistance, instrument["scale"] * symmetric(change)
        load = signal[DRIVES, SOURCES, None]
        # 1 for a target as strong as the training targets.
        strength = np.hypot(0.4, (signal @ SENSE).std() / 0.04)
        ones, driven, faulty = np.ones_like(empty), np.abs(CURRENTS), np.eye(ELECTRODES)[FAULTY]
        sources = [
            # Readings.
            sparse.diags_array(np.hypot(_WHITE, 9e-4 * signal @ SENSE).ravel()),
            _each_electrode(np.hypot(8e-5 * signal, 8e-4 * load * driven), DRIVES),
            _each_electrode(strength * (4e-4 * driven + 3e-4 * faulty + 0.03 * driven * faulty), DRIVES),
            _each_electrode(np.hypot(1.5e-5, 2e-4 * (signal - signal.mean(axis=1, keepdims=True))), SINKS),
            _each_electrode(1.5e-5 * ones, SOURCES),
            # Gains, and the potential of the sink, which shows through unequal gains.
            _each_electrode(1e-3 * signal, _ALL),
            _together(0.01 * ones * instrument["gains"], DRIVES),
            # The current that a source delivers.
            _together(
                np.hypot(strength * (3e-4 + 6e-4 * driven[:, [FAULTY]]), 1.3e-3 * load) * empty, DRIVES
            ),
            _together(1.6e-3 * signal, DRIVES),
            # Leaks.
            _together(
                np.hypot(7e-4 * strength, 3e-3 * signal.mean(axis=1, keepdims=True)) * water[SINKS], DRIVES
            ),
            _together(1.7e-3 * objects[SINKS], DRIVES),
            sparse.csr_array(1.2e-3 * _stray_currents(objects)),
        ]
        return sparse.hstack(sources, "csr")

    def _patches(self) -> np.ndarray:
        """(528, patches): the change of resistance from a smooth random conductivity of variance 1."""
        side = 48
        points = pixel_centres(side).ravel()
        points = points[np.abs(points) < 0.97]
        patches = np.exp(-(np.abs(points[:, None] - 1.2 * pixel_centres(8).ravel()) ** 2) / _PATCH**2)
        patches /= np.linalg.norm(patches, axis=1, keepdims=True)
        return self.instrument.tank.sensitivity(points).T @ patches * (2 / side) ** 2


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
