"""The instrument of a water tank, which is read against the empty tank so that its gains cancel."""

import numpy as np

from eitrbf.arrays import row_medians
from eitrbf.instruments.instrument import Instrument, Scaling, channel_units

NOISE_LEVELS = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1)  # Of real instruments, relative to each channel.
MODEL_ERROR = 0.02  # What a 2D model gets wrong about a change, even where reciprocity holds.
_CLEAR = 0.7  # A voltage is well away from zero above this share of its channel's unit.
_LARGEST = 0.86  # A quantile. With 16 electrodes and the adjacent pattern, 32 of 208 values lie above it.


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


def clear_channels(expected: np.ndarray) -> np.ndarray:
    """(M,): those that are well away from zero in the empty body. The others may be zero, or of either sign."""
    return np.abs(expected) > _CLEAR * channel_units(expected)


def change_units(reference: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """(..., M): the empty body's `channel_units`, times the gain that each channel shows in the `reference`."""
    clear = clear_channels(expected)
    gains = np.abs(reference) / np.where(clear, np.abs(expected), 1)
    return np.where(clear, gains * channel_units(expected), channel_units(reference))


def relative_change(
    voltages: np.ndarray, reference: np.ndarray, expected: np.ndarray, alive: np.ndarray | bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """(V / factor − V_ref) / units, (n, M), and the factor (n,). `expected` (M,) is the empty body's frame.

    Dividing by the reference cancels each channel's gain. The factor is the median of V / V_ref over the
    largest voltages: those lie next to the drive, and see the water rather than what stands in it.
    """
    largest = np.abs(expected) >= 0.999 * np.quantile(np.abs(expected), _LARGEST)
    alive = np.broadcast_to(alive, voltages.shape)
    with np.errstate(divide="ignore", invalid="ignore"):
        factor = row_medians(voltages[:, largest] / reference[..., largest], alive[:, largest])
        if np.isnan(factor).any():  # The largest voltages are the first to saturate.
            factor = np.where(np.isnan(factor), row_medians(voltages / reference, alive), factor)
        return (voltages / factor - reference) / change_units(reference, expected), factor[:, 0]
