"""What a reconstruction found, in lines of text."""

from collections import Counter

import numpy as np

from eitrbf.experiment.breathing import Breathing
from eitrbf.metrics.quality import NO_CHANGE
from eitrbf.metrics.verdict import ACCEPTED, Quality
from eitrbf.readers.change import Change
from eitrbf.readers.channels import dead_electrodes

_NAMED_CHANNELS = 6
_NAMED_RANGES = 12


def frame_lines(quality: Quality, first: int) -> list[str]:
    """The instrument's faults, and each frame's word. `first` is the number of the first frame."""
    change = quality.change
    shown = quality.most_changed
    errors = change.reference_reciprocity, change.reciprocity[shown]
    lines = [
        "Reciprocity error: {:.1%} in the reference, {:.1%} in the frame shown".format(*errors)
        if np.isfinite(errors).all()
        else "Reciprocity error: unknown, since no value was measured both ways",
        f"Dead channels: {_dead_channels(change, first)}",
    ]
    if change.reference.has_own_gains and quality.holds != "lungs":  # No chest is much like the standard one.
        lines.append(
            "The reference's channels differ widely from the empty body's. Each is divided by its own value there"
        )
    if len(change) > 1 and quality.holds == "lungs":  # Its words come and go with each breath.
        counts = Counter(quality.words.tolist()).most_common()
        lines.append(f"Frames by quality: {', '.join(f'{count} {word}' for word, count in counts)}")
    elif len(change) > 1:
        for word in dict.fromkeys([*ACCEPTED, *np.unique(quality.words)]):
            (frames,) = np.nonzero(quality.words == word)
            if frames.size:
                lines.append(
                    f"{word.capitalize()}: {len(frames)} of {len(change)} ({_frames(first + frames)})"
                )
    return lines


def quality_lines(quality: Quality, first: int) -> list[str]:
    """The figures and the verdict of the frame that changed most."""
    change = quality.change
    shown = quality.most_changed
    lines = []
    if len(change) > 1:
        lines.append(f"The picture shows frame {first + shown}, which changed most. In that frame:")
    if change.size[shown] >= NO_CHANGE:
        misfit = quality.figures.misfit[shown]
        noise = f", with {change.noise[shown]:.2%} noise" if change.noise[shown] else ""
        lines += [
            f"Change from the reference: {change.size[shown]:.1%}{noise}",
            f"The image explains {1 - misfit**2:.0%} of the change (misfit {misfit:.2f})",
        ]
    return [*lines, f"Quality: {quality.verdict}"]


def breathing_lines(breathing: Breathing) -> list[str]:
    lines = [breathing.rate_text]
    if len(breathing.breaths.ends) > 1 and np.isnan(breathing.per_minute):
        lines[0] += ". --frame-rate gives the breathing rate a minute"
    if breathing.quality is None:
        return lines
    shares = ", ".join(f"{side} {share:.0%}" for side, share in breathing.shares.items())
    return [*lines, f"Shares of ventilation: {shares}", "In the tidal image:"]


def _dead_channels(change: Change, first: int) -> str:
    """Of the frames that are usable."""
    protocol = change.protocol
    (frames,) = np.nonzero(change.usable & ~change.alive.all(axis=1))
    if not frames.size:
        return "none"
    alive = np.unique(change.alive[frames], axis=0)
    dead = np.asarray(~alive.all(axis=0))
    electrodes = np.asarray(dead_electrodes(protocol, alive).any(axis=0))
    others = np.flatnonzero(dead & ~protocol.electrodes_used[:, electrodes].any(axis=1))
    names = [f"electrode {_numbers(electrodes, ', ')}"] if electrodes.any() else []
    names += [
        f"drive {_numbers(protocol.driven[channel], '-')} pair {_numbers(protocol.sense[channel], '-')}"
        for channel in others[:_NAMED_CHANNELS]
    ]
    if len(others) > _NAMED_CHANNELS:
        names.append("...")
    where = f" in {_frames(first + frames)}" if len(frames) < change.usable.sum() else ""
    return f"{dead.sum()} of {len(dead)}, left out ({'; '.join(names)}){where}"


def _numbers(electrodes: np.ndarray, separator: str) -> str:
    return separator.join(map(str, np.flatnonzero(electrodes) + 1))


def _frames(numbers: np.ndarray) -> str:
    """Such as "frames 1, 4 to 9"."""
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1)[:_NAMED_RANGES] + 1)
    texts = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_NAMED_RANGES]]
    if len(runs) > _NAMED_RANGES:
        texts.append("and more: see quality in conductivity.npz")
    return f"{'frames' if len(numbers) > 1 else 'frame'} {', '.join(texts)}"
