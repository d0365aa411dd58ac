"""The instrument of a water tank, which is read against the empty tank so that its gains cancel."""

import numpy as np

from eitrbf.arrays import row_medians
from eitrbf.instruments.instrument import Instrument, Scaling, channel_units

NOISE_LEVELS = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1)  # Of real instruments, relative to each channel.
MODEL_ERROR = 0.02  # What a 2D model gets wrong about a change, even where reciprocity holds.


def tank_instrument(reference: np.ndarray, normalize: bool) -> Instrument:
    """Frames are relative changes. With `normalize` they are divided by √M, which gives the empty tank's
    own voltages unit norm, so that a width of 1 means what it means in the paper.
    """
    units = channel_units(reference) * (np.sqrt(len(reference)) if normalize else 1)
    scaling = Scaling(reference=reference, units=units)
    return Instrument("reference", scaling, NOISE_LEVELS[0], NOISE_LEVELS, MODEL_ERROR)


def carried_over(changes: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The voltages (n, M) of a simulated empty tank, changed channel by channel as another tank changed."""
    return reference + changes * channel_units(reference)


def relative_change(
    voltages: np.ndarray, reference: np.ndarray, expected: np.ndarray, alive: np.ndarray | bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """(V / factor − V_ref) / units, (n, M), and the factor (n,). `expected` (M,) is a uniform disc's frame.

    Dividing by the reference cancels each channel's gain. The factor is the median of V / V_ref over the
    largest voltages: those lie next to the drive, and see the water rather than what stands in it.
    """
    largest = np.abs(expected) >= 0.999 * np.quantile(np.abs(expected), 0.86)
    usable = np.broadcast_to(alive, voltages.shape)[:, largest]
    with np.errstate(divide="ignore", invalid="ignore"):
        factor = row_medians(voltages[:, largest] / reference[..., largest], usable)
        return (voltages / factor - reference) / channel_units(reference), factor[:, 0]
