"""What changed since the reference, free of the instrument's unit, sign and gains."""

from dataclasses import dataclass

import numpy as np

from eitrbf.arrays import row_medians
from eitrbf.errors import InputError
from eitrbf.instruments.instrument import channel_units
from eitrbf.instruments.tank import relative_change
from eitrbf.physics.protocol import Protocol, disc_frame
from eitrbf.physics.reciprocity import Reciprocity
from eitrbf.readers.frames import Frames
from eitrbf.readers.likeness import LEAST_LIKENESS, in_phase, likeness
from eitrbf.readers.orders import backwards

_STEADY = 0.02  # The frames of a reference may differ by this much beyond their noise.


@dataclass(frozen=True, eq=False)
class Change:
    protocol: Protocol
    values: np.ndarray  # (n, M), see `relative_change`. Dead channels hold their reciprocal, or zero.
    alive: np.ndarray  # (n, M)
    factor: np.ndarray  # (n,): between frame and reference; it was taken out
    noise: np.ndarray  # (n,): the standard deviation of `values`, from reciprocity. Zero if unknown.
    reciprocity: np.ndarray  # (1 + n,): ‖V − V_reciprocal‖ / ‖V‖ of the reference and each frame
    notes: tuple[str, ...] = ()

    @property
    def size(self) -> np.ndarray:
        """(n,): the RMS of `values`."""
        return np.sqrt(np.vecdot(self.values, self.values * self.alive) / self.alive.sum(axis=1))


def compare(frames: Frames, reference: Frames) -> Change:
    """Frames that are no tank are refused. Several frames of the reference are averaged if they agree."""
    frames = frames.like(reference)
    if len(reference) > 1:
        _check_tank(reference, "--reference-frame")
        drift = _compare(reference, reference.mean())
        if (drift.size > _STEADY + 2 * drift.noise).any():
            raise InputError(
                f"the {len(reference)} frames of the reference {reference.source} differ by up to "
                f"{drift.size.max():.0%}. Say which is the empty tank with --reference-frame N, or "
                "average some with --reference-frame FIRST:LAST"
            )
    return _compare(frames, reference.mean())


def _compare(frames: Frames, reference: Frames) -> Change:
    _check_tank(reference, "--reference-frame")
    _check_tank(frames, "--frame")
    protocol = frames.protocol
    expected = disc_frame(protocol)
    units = channel_units(expected)
    voltages, empty, alive = _calibrated(frames, reference, expected)
    values, factor = relative_change(voltages, empty, expected, alive)
    if not (factor > 0).all():
        raise InputError(f"{frames.source} and {reference.source} have too few working channels in common")
    reciprocity = Reciprocity(protocol, units)
    fit = reciprocity.fit(values, alive)
    notes = []

    # An empty tank looks the same either way round. Only the reciprocity of a change can tell.
    swap = backwards(protocol)
    if swap is not None and np.linalg.norm(fit.residual) > 0.3 * np.linalg.norm(values * alive) > 1e-6:
        other = reciprocity.fit(values[:, swap], alive[:, swap])
        if np.linalg.norm(other.residual) < np.linalg.norm(fit.residual) / 3:
            fit = other
            values = values[:, swap]
            alive = alive[:, swap]
            voltages = voltages[:, swap]
            empty = empty[swap]
            notes.append("Each drive lists its pairs against the direction of the drives; that was undone.")

    # Neither of two reciprocal values that are far apart can be trusted.
    errors = np.abs(fit.residual)
    wild = errors > np.maximum(
        12 * row_medians(errors, alive), 0.05 + 0.1 * np.minimum(np.abs(fit.fitted), 1)
    )
    if wild.any() or not alive.all():
        alive = alive & ~wild
        alive &= ~(dead_electrodes(protocol, alive) @ _electrodes_used(protocol).T)
        fit = reciprocity.fit(values, alive)

    both = np.vstack([empty, voltages])
    both_alive = np.vstack([alive.any(axis=0), alive])
    spread = reciprocity.fit(both / units, both_alive).deviation(units)
    error = spread * np.sqrt(2 * both_alive.sum(axis=1)) / np.linalg.norm(both * both_alive, axis=1)
    noise = np.nan_to_num(fit.deviation())
    return Change(protocol, np.where(alive, values, fit.fitted), alive, factor, noise, error, tuple(notes))


def dead_electrodes(protocol: Protocol, alive: np.ndarray) -> np.ndarray:
    """(n, L): those that have lost most of their channels, beyond what the typical electrode has."""
    used = _electrodes_used(protocol)
    lost = ~alive @ (used / np.maximum(used.sum(axis=0), 1))
    return lost > 0.5 + 0.5 * np.median(lost, axis=1, keepdims=True)


def _electrodes_used(protocol: Protocol) -> np.ndarray:
    """(M, L): the electrodes that each value drives or reads."""
    return (protocol.driven != 0) | (protocol.sense != 0)


def _calibrated(
    frames: Frames, reference: Frames, expected: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Real frames (n, M) and reference (M,) with the signs of `expected`, and which channels work."""
    voltages, (empty,) = (in_phase(part.voltages, expected) for part in (frames, reference))
    units = channel_units(expected)
    clear = np.abs(expected) > 0.7 * units  # The others may truly be zero, or of either sign.
    scale = row_medians(np.abs(empty / units)[None], (clear & (np.abs(empty) > 0))[None]).item()
    size = np.abs(empty) / scale / units
    working = (size < 10) & ((size > 0.1) | ~clear)
    flips = np.where(clear & (empty * expected < 0), -1, 1)  # Pairs that are wired the other way round.
    voltages = voltages * flips
    empty = np.where(working, empty * flips, expected * scale)

    ratios = np.abs(voltages) / channel_units(empty)
    typical = row_medians(ratios, working & clear & (ratios > 0))
    alive = working & (ratios < 50 * typical) & ((ratios > 0.02 * typical) | ~clear)
    return np.where(alive, voltages, 0), empty, alive


def _check_tank(frames: Frames, option: str) -> None:
    if frames.frequencies > 1:
        raise InputError(
            f"{frames.source} has {frames.frequencies} frequencies. Choose one with --frequency N"
        )
    scores = likeness(frames.voltages, frames.protocol)
    unlike = frames.first + np.flatnonzero(scores < LEAST_LIKENESS)
    if unlike.size:
        raise InputError(
            f"{frames.source}: frame {', '.join(map(str, unlike[:10]))} does not look like a circular "
            f"tank with this pattern (likeness {scores.min():.2f}, where {LEAST_LIKENESS} is needed). Check "
            f"the wiring and the frequency, or choose other frames with {option}"
        )
