"""Which channels of a frame can be trusted."""

import numpy as np

from eitrbf.arrays import row_medians
from eitrbf.instruments.tank import change_units, clear_channels
from eitrbf.instruments.usual_changes import UsualChanges
from eitrbf.physics.protocol import Protocol
from eitrbf.physics.reciprocity import ReciprocalFit
from eitrbf.readers.reference import Reference

# A channel is dead if it changed by this factor more, or less, than the typical one. Large metal brings most
# voltages near to zero, so lesser faults are left to reciprocity.
_RANGE = 1000
_SILENT = 30  # So much less is enough where it is most of one electrode's channels.
_LEAST_AT_LIMIT = 4  # So many equal largest values are an amplifier's limit.
# A value is wild if it is further from its reciprocal than both of these allow.
_WILD_MEDIANS = 12
_WILD_CHANGE = 0.05
_WILD_SHARE = 0.1
# An electrode is faulty if the change that no tank explains has this RMS, and meets one of the pairs: so large
# a share of the whole change, and so little of it left without that electrode. Objects at the wall meet neither.
_STRANGE_SIZE = 0.005
_STRANGE = ((0.15, 0.2), (0.05, 0.02))
_MOST_USED = 0.9  # The share of the channels that such an electrode may have.


def in_range(voltages: np.ndarray, reference: Reference) -> np.ndarray:
    """(n, M): the channels that work in the reference, and are neither missing, near zero nor saturated."""
    expected = reference.usual.expected
    clear = clear_channels(expected)
    sizes = np.abs(voltages)
    ratios = sizes / change_units(reference.voltages, expected)
    typical = row_medians(ratios, reference.working & clear & (ratios > 0))
    alive = reference.working & (ratios < _RANGE * typical) & ((ratios > typical / _RANGE) | ~clear)
    is_silent = clear & (ratios < typical / _SILENT)
    alive &= ~on_dead_electrodes(reference.usual.protocol, ~is_silent)
    return alive & ~_at_limit(sizes, np.abs(reference.voltages), np.abs(expected))


def _at_limit(sizes: np.ndarray, reference: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """(n, M): a frame's largest values, if several are equal and an exact, symmetric tank does not explain that."""
    at_top = sizes == sizes.max(axis=1, keepdims=True, where=np.isfinite(sizes), initial=0)
    ties = at_top.sum(axis=1)
    is_too_many = ties > np.isclose(expected, expected.max()).sum()
    highest = (at_top * reference).max(axis=1)
    lowest = np.where(at_top, reference, np.inf).min(axis=1)
    is_same = sizes == reference
    # At the limit in both frames, a value hides its change. A change of nothing at all is no such case.
    is_stuck = (is_same | ~at_top).all(axis=1) & (is_same.mean(axis=1) < 0.9)
    is_saturated = (ties >= _LEAST_AT_LIMIT) & (is_too_many | is_stuck | (lowest < 0.999 * highest))
    return at_top & is_saturated[:, None]


def wild_channels(fit: ReciprocalFit, alive: np.ndarray) -> np.ndarray:
    """(n, M). Neither of two reciprocal values that are far apart can be trusted."""
    errors = np.abs(fit.residual)
    by_medians = _WILD_MEDIANS * row_medians(errors, alive)
    return errors > np.maximum(by_medians, _WILD_CHANGE + _WILD_SHARE * np.minimum(np.abs(fit.fitted), 1))


def on_strange_electrodes(changes: np.ndarray, usual: UsualChanges) -> np.ndarray:
    """(n, M): the channels of an electrode that alone makes a change unlike any tank's.

    One that saturates or comes loose can still obey reciprocity. With W the strangeness, leaving out the
    channels c lowers xᵀWx by (Wx)_cᵀ (W_cc)⁻¹ (Wx)_c.
    """
    protocol = usual.protocol
    strangeness = usual.strangeness
    weighted = changes @ strangeness
    whole = np.vecdot(weighted, changes)
    shares = np.sqrt(whole.clip(0) / (np.vecdot(changes, changes) + 1e-300))
    least_share = min(share for share, _ in _STRANGE)
    rows = np.flatnonzero((whole > _STRANGE_SIZE**2 * len(protocol)) & (shares > least_share))
    faulty = np.zeros(changes.shape, bool)
    # Where a pattern drives all electrodes at once, none can be left out.
    used = protocol.electrodes_used.T[protocol.electrodes_used.mean(axis=0) < _MOST_USED]
    if rows.size and used.size:
        left = np.empty((len(used), len(rows)))
        for electrode, channels in enumerate(used):
            part = weighted[np.ix_(rows, channels)]
            inverse = np.linalg.inv(strangeness[np.ix_(channels, channels)])
            left[electrode] = whole[rows] - np.vecdot(part @ inverse, part)
        least = left.min(axis=0) / whole[rows]
        is_alone = np.any([(shares[rows] > share) & (least < most**2) for share, most in _STRANGE], axis=0)
        faulty[rows] = used[left.argmin(axis=0)] & is_alone[:, None]
    return faulty


def on_dead_electrodes(protocol: Protocol, alive: np.ndarray) -> np.ndarray:
    """(n, M): all the channels of the `dead_electrodes`."""
    return dead_electrodes(protocol, alive) @ protocol.electrodes_used.T.astype(np.float32) > 0


def dead_electrodes(protocol: Protocol, alive: np.ndarray) -> np.ndarray:
    """(n, L): those that have lost most of their channels, beyond what the typical electrode has."""
    used = protocol.electrodes_used
    lost = ~alive @ (used / np.maximum(used.sum(axis=0), 1))
    return lost > 0.5 + 0.5 * np.median(lost, axis=1, keepdims=True)
