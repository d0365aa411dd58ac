"""The electronics between the electrodes and a frame, and their calibration on the empty tank.

A drive feeds its source electrode and holds its sink at a fixed potential above the ground. Every
electrode leaks a little to the ground, and each channel has its own gain and offset.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import least_squares

from eitrbf.errors import InputError
from eitrbf.instruments.ktc2023.patterns import CURRENTS, SENSE, SINKS, SOURCES, VALUES
from eitrbf.physics.empty_disc import ELECTRODES, PAIRS, EmptyDisc, empty_disc
from eitrbf.physics.protocol import Protocol

DRIVES = np.arange(len(CURRENTS))
# Electrode 31 of the real tank misreads by a hundred times the noise whenever it drives.
FAULTY = 30

# Each setting's count, and its mean and standard deviation before calibration.
PRIOR = {
    "scale": (1, 2.0, 1.0),  # Volts for a unit of resistance: the current over the water's conductance.
    "width": (1, 6.5, 1.0),  # Degrees. The electrodes stand proud of the wall and act wider than they are.
    "shifts": (ELECTRODES, 0.0, 0.2),  # Degrees.
    "contacts": (ELECTRODES, 0.0, 0.02),  # In series with each electrode, in units of resistance.
    # The amplitudes in the files vary by 2% but match the voltages worse than equal ones, so we fit them.
    "currents": (ELECTRODES, 1.0, 0.01),
    "gains": (ELECTRODES, 1.0, 0.01),
    "offsets": (ELECTRODES, 0.0, 0.02),  # Volts.
    "sink": (1, 1.0, 1.0),  # Volts.
    "leak": (1, 3e-4, 3e-4),  # Share of the current, for each volt.
}
_COUNTS, _MEANS, _SPREADS = zip(*PRIOR.values(), strict=True)
NAMES, MEANS, SPREADS = (np.repeat(column, _COUNTS) for column in (list(PRIOR), _MEANS, _SPREADS))
_MISFIT = 5e-4  # Volts that the model is expected to leave unexplained.
_TRUST_IN_FAULTY_DRIVES = 0.15
_TRUST_IN_FAULTY_PAIRS = 0.3
# A reference is refused beyond these factors on the uncalibrated frame, or this relative distance from it.
_SIZES = (0.3, 3)
_MOST_UNLIKE = 0.25


@dataclass(frozen=True, eq=False)
class Electronics:
    """`settings` holds the numbers of PRIOR end to end; `electronics["gains"]` picks some."""

    settings: np.ndarray

    def __getitem__(self, name: str) -> np.ndarray:
        return self.settings[name == NAMES]

    @cached_property
    def tank(self) -> EmptyDisc:
        return empty_disc(self["width"][0], self["shifts"])

    def potentials(self, resistance: np.ndarray) -> np.ndarray:
        """(..., 32, 32) for the water alone -> (..., 76, 32): volts above each drive's sink."""
        resistance = self["scale"] * (resistance + np.diag(self["contacts"]))
        towards_sink = CURRENTS * self["currents"][SOURCES, None]
        potentials = _above_sink(towards_sink @ resistance)
        for _ in range(2):  # The leaks are small, so this converges at once.
            leaks = self["leak"] * (potentials + self["sink"])
            leaks[..., DRIVES, SINKS] -= leaks.sum(axis=-1)
            potentials = _above_sink((towards_sink - leaks) @ resistance)
        return potentials

    def frame(self, resistance: np.ndarray) -> np.ndarray:
        """(..., 32, 32) -> (..., 2356)"""
        readings = (self.potentials(resistance) + self["sink"]) * self["gains"] + self["offsets"]
        return (readings @ SENSE).reshape(*resistance.shape[:-2], VALUES)

    @property
    def protocol(self) -> Protocol:
        """The patterns with these currents and gains. It leaves out the small leaks, and what never changes."""
        drive = DRIVES.repeat(SENSE.shape[1])
        sense = np.tile(SENSE.T * self["gains"], (len(DRIVES), 1))
        sense[np.arange(VALUES), SINKS[drive]] -= sense.sum(axis=1)  # Potentials are read against the sink.
        return Protocol(CURRENTS.T * self["scale"] * self["currents"][SOURCES], sense, drive)

    @cached_property
    def empty_frame(self) -> np.ndarray:
        return self.frame(self.tank.resistance)

    @cached_property
    def response(self) -> np.ndarray:
        """(2356, 528): the derivative of the frame by the resistance matrix at PAIRS."""
        step = 1e-6
        changed = self.tank.resistance + symmetric(step * np.eye(len(PAIRS[0])))
        return (self.frame(changed) - self.empty_frame).T / step

    @cached_property
    def sensitivities(self) -> np.ndarray:
        """(2356, settings): the derivative of the empty frame by each setting."""
        steps = 1e-5 * SPREADS
        frames = [Electronics(settings).empty_frame for settings in self.settings + np.diag(steps)]
        return (frames - self.empty_frame).T / steps


def symmetric(entries: np.ndarray) -> np.ndarray:
    """(..., 528) at PAIRS -> (..., 32, 32)"""
    matrix = np.empty((*entries.shape[:-1], ELECTRODES, ELECTRODES))
    matrix[..., *PAIRS] = matrix[..., *PAIRS[::-1]] = entries
    return matrix


def _above_sink(potentials: np.ndarray) -> np.ndarray:
    return potentials - potentials[..., DRIVES, SINKS, None]


def check_empty_tank(reference: np.ndarray) -> None:
    nominal = Electronics(MEANS).empty_frame * np.isfinite(reference)
    reference = np.nan_to_num(reference)
    size = reference @ nominal / (nominal @ nominal)
    low, high = _SIZES
    if not low < size < high or np.std(reference / size - nominal) > _MOST_UNLIKE * np.std(nominal):
        raise InputError("Uelref is not the empty KTC2023 tank in volts: it is unlike a simulated one")


def fit_electronics(reference: np.ndarray) -> Electronics:
    """The most probable electronics, given the frame (2356,) of the empty tank. NaN is left out."""
    known = np.isfinite(reference)
    reference = np.nan_to_num(reference)
    drives = np.where(CURRENTS[:, FAULTY], _TRUST_IN_FAULTY_DRIVES, 1)
    sound = np.outer(drives, np.where(SENSE[FAULTY], _TRUST_IN_FAULTY_PAIRS, 1)).ravel()
    trust = known * sound / _MISFIT

    def at(deviations: np.ndarray) -> Electronics:
        return Electronics(MEANS + SPREADS * deviations)

    def residuals(deviations: np.ndarray) -> np.ndarray:
        return np.append(trust * (at(deviations).empty_frame - reference), deviations)

    def jacobian(deviations: np.ndarray) -> np.ndarray:
        return np.vstack([trust[:, None] * at(deviations).sensitivities * SPREADS, np.eye(len(MEANS))])

    fit = least_squares(residuals, np.zeros(len(MEANS)), jacobian, ftol=1e-3, max_nfev=20)
    return at(fit.x)


def misfit(electronics: Electronics, reference: np.ndarray) -> float:
    """The share of the empty tank's frame that the electronics leave unexplained."""
    return float(np.sqrt(np.nansum((electronics.empty_frame - reference) ** 2) / np.nansum(reference**2)))
