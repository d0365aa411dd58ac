"""How much a frame looks like that of the empty body. This tells a right reading from a wrong one."""

import numpy as np

from eitrbf.arrays import row_medians
from eitrbf.instruments.tank import change_units, relative_change
from eitrbf.instruments.usual_changes import UsualChanges

# Clean tanks reach 0.9, very noisy ones 0.65, and frames in a wrong order about 0.2.
LEAST_LIKENESS = 0.55
# A frame whose values have this correlation with their reciprocals gets at least that likeness.
_RECIPROCAL_CORRELATION = 0.95
_RECIPROCAL_LIKENESS = 0.78
# Both are shares of a frame's median magnitude.
_DEAD = 0.05  # Smaller values are left out.
_LOG_FLOOR = 0.3  # It is added before a logarithm, so that values near zero do not decide.
LEAST_VALUES = 0.15  # The share of a frame that must be there. KTC2023's hardest level has a fifth.


def likeness(frames: np.ndarray, usual: UsualChanges, by_reciprocity: bool = True) -> np.ndarray:
    """(n,): the correlation of log magnitudes with the empty body's, or 0 if the signs do not follow it.

    Unit, sign and phase do not count, nor do missing and dead values. An object that fills much of the tank
    spoils that correlation but not reciprocity, so `by_reciprocity` passes a frame that matches its reciprocals.
    """
    expected = usual.expected
    partners = usual.protocol.reciprocals
    sizes = np.abs(frames)
    typical = row_medians(sizes, sizes > 0)
    kept = sizes > _DEAD * typical
    logs = np.log(sizes / typical + _LOG_FLOOR)
    score = _correlation(logs, np.log(np.abs(expected) / np.median(np.abs(expected)) + _LOG_FLOOR), kept)
    if usual.has_both_signs:  # Then they say more than the magnitudes do.
        by_sign = _correlation(*_signed_logs(frames, expected, typical), sizes > 0)
        score = np.where(_is_one_signed(frames), score, by_sign)
    if by_reciprocity and partners is not None:
        reciprocal = _correlation(logs, logs[:, partners], kept & kept[:, partners]) > _RECIPROCAL_CORRELATION
        score = np.where(reciprocal & (score > 0), np.maximum(score, _RECIPROCAL_LIKENESS), score)
    signs_follow = (np.abs(_phasor(frames, expected)) > 0.5) | _is_one_signed(frames)
    return np.where(signs_follow & (kept.mean(axis=1) > LEAST_VALUES), score, 0)


def departure(frames: np.ndarray, usual: UsualChanges) -> np.ndarray:
    """(n,): the RMS difference from the empty body's frame, on a signed logarithmic scale."""
    expected = usual.expected
    sizes = np.abs(frames)
    kept = sizes > 0
    seen, ideal = _signed_logs(frames, expected, row_medians(sizes, kept))
    errors = np.where(kept, seen - ideal, 0)
    squares = np.where(kept.any(axis=1), np.vecdot(errors, errors), 1)  # A lost frame is no match.
    return np.sqrt(squares / np.maximum(kept.sum(axis=1), 1))


def reciprocity_error(frames: np.ndarray, usual: UsualChanges) -> np.ndarray:
    """(n,): the RMS of what breaks reciprocity over that of the frame, both in each channel's own unit.

    The worst tenth of the channels is left out, so that a faulty one does not count.
    """
    values = signed_frames(frames, usual) / usual.units
    alive = np.abs(values) > 0
    values = np.where(alive, values, 0)
    errors = np.sort(usual.reciprocity.fit(values, alive).residual ** 2, axis=1)
    typical = errors[:, : int(0.9 * len(usual.protocol))].mean(axis=1)
    return np.sqrt(typical / (np.mean(values**2, axis=1) + 1e-300))


def _signed_logs(
    frames: np.ndarray, expected: np.ndarray, typical: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    ideal = np.arcsinh(expected / np.median(np.abs(expected)))
    return np.arcsinh(in_phase(frames, expected) / typical), ideal


def _correlation(first: np.ndarray, second: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """(n,), over the kept values of each row."""
    counts = np.maximum(kept.sum(axis=1, keepdims=True), 1)
    x, y = (np.where(kept, values, 0) for values in (first, second))
    x, y = ((values - values.sum(axis=1, keepdims=True) / counts) * kept for values in (x, y))
    return np.vecdot(x, y) / np.sqrt(np.vecdot(x, x) * np.vecdot(y, y) + 1e-12)


def in_phase(frames: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """(n, M), real: each frame turned by one angle to the signs of `expected`. Magnitudes get those signs."""
    turned = (frames * np.exp(-1j * np.angle(_phasor(frames, expected)))[:, None]).real
    return np.where(_is_one_signed(frames)[:, None], np.abs(frames) * np.where(expected < 0, -1, 1), turned)


def signed_frames(frames: np.ndarray, usual: UsualChanges, base: np.ndarray | None = None) -> np.ndarray:
    """As `in_phase`, but magnitudes get the signs that make them a likely change from `base` (M,).

    Without a base, that is the empty body.
    """
    signed = in_phase(frames, usual.expected)
    rows = _is_one_signed(frames)
    if usual.has_both_signs and rows.any():
        base = usual.expected if base is None else base
        magnitudes = np.abs(frames[rows])
        factors = np.nan_to_num(
            relative_change(magnitudes, np.abs(base), usual.expected, magnitudes > 0)[1], nan=1
        )
        units = change_units(base, usual.expected)
        signed[rows] = factors[:, None] * usual.with_signs(magnitudes / factors[:, None], base, units)
    return signed


def _phasor(frames: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """(n,): the mean direction of frame / expected. Its length is 1 where all values agree on it."""
    directions = np.sign(np.nan_to_num(frames))
    return directions @ expected / (np.abs(directions) @ np.abs(expected) + 1e-300)


def _is_one_signed(frames: np.ndarray) -> np.ndarray:
    """(n,): whether a frame may hold magnitudes."""
    return np.asarray(~((frames.real > 0).any(axis=1) & (frames.real < 0).any(axis=1)) & np.isrealobj(frames))
