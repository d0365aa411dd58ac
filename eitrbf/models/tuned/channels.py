"""Which values of a frame measure the same thing, and how a ring's symmetries permute them."""

import numpy as np

from eitrbf.physics.protocol import Protocol


class Channels:
    """The R distinct four-electrode measurements among the M values of a protocol of pairs.

    Swapping the electrodes of a pair changes the sign. Swapping the driven and the sensing pair
    changes nothing (reciprocity).
    """

    def __init__(self, protocol: Protocol) -> None:
        self.electrodes = len(protocol.currents)
        patterns = (protocol.currents.T[protocol.drive], protocol.sense)
        quads = np.column_stack([pick(rows, axis=1) for rows in patterns for pick in (np.argmax, np.argmin)])
        keys, signs = self._keys(quads)
        self._known, first, channel = np.unique(keys, return_index=True, return_inverse=True)
        self._quads, self._signs = quads[first], signs[first]
        # (M, R) with orthonormal columns, so white noise stays white.
        self.merge = np.zeros((len(quads), len(first)))
        self.merge[np.arange(len(quads)), channel] = signs / np.sqrt(np.bincount(channel))[channel]

    def moved(self, values: np.ndarray, steps: int, mirror: int = 0) -> np.ndarray:
        """Merged values (..., R) once the body is mirrored if asked, then turned by so many electrodes."""
        keys, signs = self._keys(((-1 if mirror else 1) * self._quads + steps) % self.electrodes)
        result = np.empty_like(values)
        result[..., np.searchsorted(self._known, keys)] = values * (signs * self._signs)
        return result

    def _keys(self, quads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pairs = quads.reshape(-1, 2, 2)
        numbers = np.sort(np.sort(pairs, axis=2) @ [self.electrodes, 1], axis=1)
        return numbers @ [self.electrodes**2, 1], np.sign(pairs[..., 1] - pairs[..., 0]).prod(axis=1)
