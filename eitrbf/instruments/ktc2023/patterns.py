"""The challenge's current patterns, and the values that each level of difficulty keeps."""

import numpy as np

from eitrbf.physics.empty_disc import ELECTRODES

# Electrodes count from 0 here. Every second one drives: first to its neighbour, then to four fixed sinks.
_DRIVING = range(0, ELECTRODES, 2)
SOURCES, SINKS = np.transpose(
    [(source, (source + 2) % ELECTRODES) for source in _DRIVING]
    + [(source, sink) for sink in _DRIVING[::4] for source in _DRIVING if source != sink]
)
CURRENTS = np.eye(ELECTRODES)[SOURCES] - np.eye(ELECTRODES)[SINKS]  # (76, 32)
SENSE = -np.diff(np.eye(ELECTRODES))  # (32, 31): value m is electrode m minus electrode m + 1.
VALUES = len(CURRENTS) * SENSE.shape[1]


def level_mask(level: int, first: int = 0) -> np.ndarray:
    """(2356,): the values that use none of the 2(level − 1) electrodes from `first` on."""
    dropped = (np.arange(ELECTRODES) - first) % ELECTRODES < 2 * (level - 1)
    return np.outer(~CURRENTS[:, dropped].any(axis=1), ~SENSE[dropped].any(axis=0)).ravel()
