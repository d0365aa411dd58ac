"""What changed since the reference, free of the instrument's unit, sign and gains."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eitrbf.arrays import evenly, row_medians
from eitrbf.errors import InputError
from eitrbf.instruments.tank import relative_change
from eitrbf.instruments.usual_changes import UsualChanges
from eitrbf.physics.protocol import Protocol
from eitrbf.progress import progress
from eitrbf.readers.channels import in_range, on_dead_electrodes, on_strange_electrodes, wild_channels
from eitrbf.readers.frames import FRAMES_AT_A_TIME, Frames
from eitrbf.readers.likeness import LEAST_LIKENESS, LEAST_VALUES, likeness, signed_frames
from eitrbf.readers.orders import backwards
from eitrbf.readers.reference import Reference
from eitrbf.threads import row_blocks

_STEADY = 0.02  # The frames of a reference may differ by this much beyond their noise.
_NEAR = 2.0  # A frame that looks like no disc is still imaged within this factor of the reference.
_NOTABLE_DISAGREEMENT = 0.3  # Of a change with its reciprocal.
_ROUNDING = 1e-6  # A smaller disagreement is none.


class _Rows(NamedTuple):
    """The arrays of a `Change`, for some of its frames."""

    values: np.ndarray
    alive: np.ndarray
    factor: np.ndarray
    noise: np.ndarray
    reciprocity: np.ndarray


@dataclass(frozen=True, eq=False)
class Change:
    reference: Reference
    values: np.ndarray  # (n, M), see `relative_change`. Dead channels hold their reciprocal, or zero.
    alive: np.ndarray  # (n, M). None is in a frame that is unusable.
    factor: np.ndarray  # (n,): between frame and reference; it was taken out
    noise: np.ndarray  # (n,): the standard deviation of `values`
    reciprocity: np.ndarray  # (n,): ‖V − V_reciprocal‖ / ‖V‖. NaN if no value has a reciprocal.
    reference_reciprocity: float
    is_half: bool
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | np.ndarray) -> Change:
        return replace(self, **{name: getattr(self, name)[rows] for name in _Rows._fields})

    @property
    def usual(self) -> UsualChanges:
        return self.reference.usual

    @property
    def protocol(self) -> Protocol:
        return self.usual.protocol

    @cached_property
    def usable(self) -> np.ndarray:
        """(n,): the frames that look like the tank of the reference."""
        return np.asarray(self.alive.any(axis=1))

    @cached_property
    def size(self) -> np.ndarray:
        """(n,): the RMS of `values`."""
        squares = np.einsum("nm,nm,nm->n", self.values, self.values, self.alive)
        return np.sqrt(squares / np.maximum(self.alive.sum(axis=1), 1))


def compare(frames: Frames, reference: Frames) -> Change:
    """Several frames of the reference are averaged if they agree. At least one frame must be usable."""
    frames = frames.like(reference)
    if len(reference) > 1:
        reference, drift = _mean_and_drift(reference)
        if (drift.size > _STEADY + 2 * drift.noise).any():
            raise InputError(
                f"the {len(drift)} frames of the reference {reference.source} differ by up to "
                f"{drift.size.max():.0%}. Say which is the empty tank with --reference-frame N, or "
                "average some with --reference-frame FIRST:LAST"
            )
    return _compare(frames, reference)


def mean_frame(frames: Frames) -> Frames:
    """One frame: the mean of each channel, without the frames and values that cannot be trusted."""
    return _mean_and_drift(frames)[0] if len(frames) > 1 else frames


def own_mean(series: Frames) -> Frames:
    """The reference for a series that has no other."""
    if len(series) == 1:
        raise InputError(
            f"{series.source} holds one frame, and an image needs another to compare it with. Give the empty "
            "tank with --reference"
        )
    mean = mean_frame(series)
    return replace(mean, notes=("the series' own mean", mean.notes[-1]), is_own_mean=True)


def _mean_and_drift(frames: Frames) -> tuple[Frames, Change]:
    """With the change of each frame from a typical one."""
    typical = _typical_frame(frames.voltages[evenly(len(frames), FRAMES_AT_A_TIME)])
    drift = _compare(frames, replace(frames, voltages=typical), may_reorder=False)
    is_sound = drift.usable & (np.abs(np.log(drift.factor)) < np.log(_NEAR))
    # All channels should be means over the same frames. So those with faults of their own stay out, if few.
    usually_alive = 2 * drift.alive.sum(axis=0) > drift.usable.sum()
    is_whole = is_sound & (drift.alive | ~usually_alive).all(axis=1)
    counted = drift.alive & (is_whole if 2 * is_whole.sum() >= is_sound.sum() else is_sound)[:, None]
    counts = counted.sum(axis=0)
    # A channel that never works keeps its value, so that its fault is found and named again.
    mean = np.where(counts, frames.voltages.sum(axis=0, where=counted) / np.maximum(counts, 1), typical)
    notes = (*frames.notes, f"{counted.any(axis=1).sum()} frames averaged")
    return replace(frames, voltages=mean, notes=notes), drift


def _typical_frame(sample: np.ndarray) -> np.ndarray:
    """(1, M): the frame nearest to the medians. They themselves may be of different frames, and so of no tank."""
    sizes = np.abs(sample)
    known = sizes > 0
    medians = row_medians(sizes.T, known.T).T
    with np.errstate(divide="ignore", invalid="ignore"):
        distances = np.nan_to_num(np.abs(np.log(sizes / medians)), nan=1).clip(0, 1)
    return sample[distances.sum(axis=1).argmin(), None]


def _compare(frames: Frames, reference: Frames, may_reorder: bool = True) -> Change:
    for part in (reference, frames):
        if part.frequencies > 1:
            raise InputError(
                f"{part.source} has {part.frequencies} frequencies. Choose one with --frequency N"
            )
    usual = reference.usual
    is_half = frames.is_half and reference.is_half
    order: slice | np.ndarray = slice(None)
    notes: tuple[str, ...] = ()
    checked = Reference.of(reference.voltages[0], usual, reference.source)
    if may_reorder and (swap := _backwards_order(frames, checked)) is not None:
        order = swap
        checked = Reference.of(reference.voltages[0, swap], usual, reference.source)
        notes = ("Each drive lists its pairs against the direction of the drives; that was undone.",)

    shape = frames.voltages.shape
    arrays = _Rows(np.empty(shape, np.float32), np.empty(shape, bool), *np.empty((3, len(frames))))
    for rows in progress(row_blocks(len(frames), FRAMES_AT_A_TIME), "Comparing"):
        block = _changes(frames.voltages[rows][:, order], checked, is_half)
        for whole, part_of_it in zip(arrays, block, strict=True):
            whole[rows] = part_of_it
    if not arrays.alive.any():
        if not (np.abs(frames.voltages) > 0).any():
            raise InputError(f"each frame chosen from {frames.source} is lost: it holds only NaN or zeros")
        raise InputError(
            f"no frame of {frames.source} looks like the tank of {reference.source}. Give the voltages as "
            "measured, not differences from a reference, and measure both with the same wiring and frequency"
        )
    (error,) = _reciprocity_error(checked.voltages[None], checked.working[None], usual, is_half)
    return Change(checked, *arrays, error, is_half, notes)


def _backwards_order(frames: Frames, reference: Reference) -> np.ndarray | None:
    """An empty tank looks the same either way round. Only the reciprocity of a change can tell."""
    swap = backwards(frames.protocol)
    if swap is None or reference.swapped_leads:
        return None
    sample = frames.voltages[evenly(len(frames), FRAMES_AT_A_TIME)]
    _, values, alive, _ = _raw_changes(sample, reference)
    fit = reference.usual.reciprocity.fit
    disagreement = np.linalg.norm(fit(values, alive).residual, axis=1)
    # Over the frames that changed most, since a few with an object may stand among many with noise alone.
    sizes = np.linalg.norm(values, axis=1)
    rows = sizes >= 0.5 * sizes.max()
    as_listed = np.linalg.norm(disagreement[rows])
    notable = _NOTABLE_DISAGREEMENT * np.linalg.norm(sizes[rows])
    if not as_listed > notable > _ROUNDING:
        return None
    swapped = np.linalg.norm(fit(values[rows][:, swap], alive[rows][:, swap]).residual)
    return swap if swapped < as_listed / 3 else None


def _raw_changes(
    frames: np.ndarray, reference: Reference
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The real voltages, their changes and the channels in range, all (n, M), and the factors (n,)."""
    usual = reference.usual
    voltages = signed_frames(frames, usual, reference.voltages * reference.flips) * reference.flips
    alive = in_range(voltages, reference)
    voltages = np.where(alive, voltages, 0)
    values, factor = relative_change(voltages, reference.voltages, usual.expected, alive)

    is_tank = likeness(voltages / reference.gains, usual) >= LEAST_LIKENESS
    is_near = (factor > 1 / _NEAR) & (factor < _NEAR) & (row_medians(np.abs(values), alive)[:, 0] < 1)
    usable = (factor > 0) & (alive.mean(axis=1) > LEAST_VALUES) & (is_tank | is_near)
    alive &= usable[:, None]
    return voltages, np.where(alive, values, 0), alive, np.where(usable, factor, np.nan)


def _changes(frames: np.ndarray, reference: Reference, is_half: bool) -> _Rows:
    usual = reference.usual
    voltages, values, alive, factor = _raw_changes(frames, reference)
    alive &= ~wild_channels(usual.reciprocity.fit(values, alive), alive)
    if not reference.swapped_leads:
        alive &= ~on_strange_electrodes(_filled(values, alive, usual), usual)
    alive &= ~on_dead_electrodes(usual.protocol, alive)
    fit = usual.reciprocity.fit(values, alive)
    values = np.where(alive, values, fit.fitted)

    if not is_half and (fit.spare > 1).any():
        noise = fit.deviation()
    elif usual.shows_noise:
        weakest = _filled(values, alive, usual) @ usual.weakest
        repeats = 2 if is_half else 1  # Where each value stands twice, its noise does too.
        noise = np.sqrt(np.mean(weakest**2, axis=1) / repeats)
    else:
        noise = np.zeros(len(values))
    errors = _reciprocity_error(voltages, alive, usual, is_half)
    return _Rows(values, alive, factor, np.nan_to_num(noise), errors)


def _filled(values: np.ndarray, alive: np.ndarray, usual: UsualChanges) -> np.ndarray:
    """A copy in which the dead channels of each usable frame are estimated from the others."""
    return usual.filler.fill(values.copy(), ~alive & alive.any(axis=1, keepdims=True))


def _reciprocity_error(
    voltages: np.ndarray, alive: np.ndarray, usual: UsualChanges, is_half: bool
) -> np.ndarray:
    if is_half:
        return np.full(len(voltages), np.nan)
    spread = usual.reciprocity.fit(voltages / usual.units, alive).deviation(usual.units)
    return spread * np.sqrt(2 * alive.sum(axis=1)) / (np.linalg.norm(voltages * alive, axis=1) + 1e-300)
