"""How much a frame looks like that of a uniform disc. This tells a right reading from a wrong one."""

from functools import lru_cache

import numpy as np

from eitrbf.arrays import row_medians
from eitrbf.physics.protocol import Protocol, disc_frame

# Clean tanks reach 0.9, very noisy ones 0.65, and frames in a wrong order about 0.2.
LEAST_LIKENESS = 0.55
_RECIPROCAL_LIKENESS = 0.78
_LEAST_VALUES = 0.15  # The share of a frame that must be there. KTC2023's hardest level has a fifth.


def likeness(frames: np.ndarray, protocol: Protocol) -> np.ndarray:
    """(n,): the correlation of log magnitudes with a uniform disc's, or 0 if the signs do not follow it.

    Unit, sign and phase do not count, nor do missing and dead values. An object that fills much of the tank
    spoils that correlation but not reciprocity, so a frame that matches its reciprocals passes too.
    """
    expected, partners = _landmarks(protocol)
    sizes = np.abs(frames)
    typical = row_medians(sizes, sizes > 0)
    kept = sizes > 0.05 * typical
    logs = np.log(sizes / typical + 0.3)
    score = _correlation(logs, np.log(np.abs(expected) / np.median(np.abs(expected)) + 0.3), kept)
    if expected.min() < 0:  # Where a pattern has both signs, they say more than the magnitudes do.
        by_sign = _correlation(*_signed_logs(frames, expected, typical), sizes > 0)
        score = np.where(_one_signed(frames), score, by_sign)
    if partners is not None:
        reciprocal = _correlation(logs, logs[:, partners], kept & kept[:, partners]) > 0.95
        score = np.where(reciprocal & (score > 0), np.maximum(score, _RECIPROCAL_LIKENESS), score)
    signed = np.abs(_phasor(frames, expected)) > 0.5
    return score * (signed | _one_signed(frames)) * (kept.mean(axis=1) > _LEAST_VALUES)


def departure(frames: np.ndarray, protocol: Protocol) -> np.ndarray:
    """(n,): the RMS difference from a uniform disc's frame, on a signed logarithmic scale."""
    expected = _landmarks(protocol)[0]
    sizes = np.abs(frames)
    kept = sizes > 0
    seen, ideal = _signed_logs(frames, expected, row_medians(sizes, kept))
    errors = np.where(kept, seen - ideal, 0)
    return np.sqrt((np.vecdot(errors, errors) + ~kept.any(axis=1)) / np.maximum(kept.sum(axis=1), 1))


def _signed_logs(
    frames: np.ndarray, expected: np.ndarray, typical: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    ideal = np.arcsinh(expected / np.median(np.abs(expected)))
    return np.arcsinh(in_phase(frames, expected) / typical), ideal


@lru_cache(maxsize=256)
def _landmarks(protocol: Protocol) -> tuple[np.ndarray, np.ndarray | None]:
    """A uniform disc's frame, and the place (M,) of each value's reciprocal if all have one."""
    swapped = protocol.match(protocol.sense, protocol.driven)
    return disc_frame(protocol), swapped[0] if swapped else None


def _correlation(first: np.ndarray, second: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """(n,), over the kept values of each row."""
    counts = np.maximum(kept.sum(axis=1, keepdims=True), 1)
    x, y = (np.where(kept, values, 0) for values in (first, second))
    x, y = ((values - values.sum(axis=1, keepdims=True) / counts) * kept for values in (x, y))
    return np.vecdot(x, y) / np.sqrt(np.vecdot(x, x) * np.vecdot(y, y) + 1e-12)


def in_phase(frames: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """(n, M), real: each frame turned by one angle to the signs of `expected`. Magnitudes get those signs."""
    turned = (frames * np.exp(-1j * np.angle(_phasor(frames, expected)))[:, None]).real
    return np.where(_one_signed(frames)[:, None], np.abs(frames) * np.where(expected < 0, -1, 1), turned)


def _phasor(frames: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """(n,): the mean direction of frame / expected. Its length is 1 where all values agree on it."""
    directions = np.sign(np.nan_to_num(frames))
    return directions @ expected / (np.abs(directions) @ np.abs(expected) + 1e-300)


def _one_signed(frames: np.ndarray) -> np.ndarray:
    return np.asarray(~((frames.real > 0).any(axis=1) & (frames.real < 0).any(axis=1)) & np.isrealobj(frames))
