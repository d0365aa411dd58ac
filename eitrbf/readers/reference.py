"""The frame that others are compared with, and what it shows of the wiring, the electrodes and the body."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from eitrbf.arrays import row_medians
from eitrbf.errors import InputError
from eitrbf.instruments.tank import clear_channels
from eitrbf.instruments.usual_changes import UsualChanges
from eitrbf.physics.protocol import Protocol
from eitrbf.readers.likeness import LEAST_VALUES, signed_frames

_NORMAL_SPREAD = 1.48  # Standard deviations in a median deviation.
# A channel is dead, or suspect, if its gain is so far from the others': as a logarithm, and in spreads.
_DEAD = (np.log(10), 5)
_SUSPECT = (0.4, 4)
_OWN_GAINS = 0.25  # The spread of logarithms from which the channels count as having gains of their own.
_FAULTY_SHARE = 0.65  # An electrode is faulty if more than this share of its channels is suspect.
_SIZE_CLASSES = 6
_MOST_SWAPS = 3
_SUSPECT_LEADS = 4
_LEFT_BY_SWAP = 0.6  # Of the squared departure from a disc. A swap that leaves less is taken as found.


@dataclass(frozen=True, eq=False)
class Reference:
    usual: UsualChanges  # Of the body that it is taken to be of.
    voltages: np.ndarray  # (M,), real, with the empty body's signs, and its values in dead channels
    working: np.ndarray  # (M,)
    flips: np.ndarray  # (M,): −1 for pairs that are wired the other way round
    gains: np.ndarray  # (M,): the voltages over the empty body's, with a median of 1
    swapped_leads: tuple[tuple[int, int], ...]  # Counted from 1.
    unevenness: float  # The RMS relative change that tells it from the empty body.

    @classmethod
    def of(cls, frame: np.ndarray, usual: UsualChanges, source: str) -> Self:
        """From one `frame` (M,) as it was read."""
        expected = usual.expected
        (voltages,) = signed_frames(frame[None], usual)
        clear = clear_channels(expected)
        has_gain = clear & (np.abs(voltages) > 0)
        if has_gain.sum() < LEAST_VALUES * clear.sum():
            raise InputError(
                f"the reference {source} holds hardly any voltages. Choose another frame or file"
            )
        # As logarithms. A small voltage says only whether its gain is far too high.
        gains = np.log(np.abs(voltages) / np.where(clear, np.abs(expected), usual.units) + 1e-300)
        scale = np.median(gains[has_gain])
        gains = np.where(clear, gains - scale, np.maximum(gains - scale, 0))
        spread = _NORMAL_SPREAD * np.median(np.abs(gains[has_gain]))

        def beyond(least: float, spreads: float) -> np.ndarray:
            return ~(np.abs(gains) < max(least, spreads * spread))

        swapped = _swapped_leads(np.abs(voltages) / np.exp(scale), usual)
        working = ~beyond(*_DEAD)
        if not swapped:
            working &= ~_on_faulty_electrodes(beyond(*_SUSPECT) & has_gain, has_gain, usual.protocol)
        flips = np.where(clear & (voltages * expected < 0), -1, 1)
        gains = np.where(working & clear, gains, 0)
        return cls(
            usual,
            np.where(working, voltages * flips, expected * np.exp(scale)),
            working,
            flips,
            np.exp(gains),
            swapped,
            0.0 if swapped else _unevenness(gains, working & clear, usual),
        )

    @property
    def has_own_gains(self) -> bool:
        return bool(_NORMAL_SPREAD * np.median(np.abs(np.log(self.gains))) > _OWN_GAINS)

    @property
    def steepness(self) -> float:
        """The logarithm of the largest voltages' gains over the smallest ones'. Current that spreads up and down
        makes it positive against a flat body.
        """
        (clear,) = np.nonzero(self.working & clear_channels(self.usual.expected))
        logs = np.log(self.gains[clear[np.argsort(np.abs(self.usual.expected[clear]))]])
        count = 1 + len(logs) // _SIZE_CLASSES
        return float(np.median(logs[-count:]) - np.median(logs[:count]))


def _swapped_leads(magnitudes: np.ndarray, usual: UsualChanges) -> tuple[tuple[int, int], ...]:
    """The leads whose exchange makes the empty body give these `magnitudes` (M,) far better."""
    protocol = usual.protocol
    count = len(protocol.currents)
    resistances = usual.body.resistances
    floor = 0.3 * np.median(np.abs(usual.expected))
    measured = magnitudes > 0

    def errors(wiring: np.ndarray) -> np.ndarray:
        expected = np.vecdot(protocol.sense @ resistances[np.ix_(wiring, wiring)], protocol.driven)
        logs = np.log((magnitudes + floor) / (np.abs(expected) + floor))
        return np.where(measured, logs.clip(-2, 2), 0) ** 2

    def swapped(wiring: np.ndarray, pair: tuple[int, int]) -> np.ndarray:
        return wiring[[pair[0] + pair[1] - lead if lead in pair else lead for lead in range(count)]]

    wiring = np.arange(count)
    found = []
    for _ in range(_MOST_SWAPS):
        before = errors(wiring)
        suspects = np.argsort(before @ protocol.electrodes_used)[-_SUSPECT_LEADS:].tolist()
        pairs = {(min(one, other), max(one, other)) for one in suspects for other in range(count)}
        best = min(sorted(pairs), key=lambda pair: errors(swapped(wiring, pair)).sum())
        wiring = swapped(wiring, best)
        if not errors(wiring).sum() < _LEFT_BY_SWAP * before.sum():
            break
        found.append((best[0] + 1, best[1] + 1))
    return tuple(found)


def _on_faulty_electrodes(suspect: np.ndarray, judged: np.ndarray, protocol: Protocol) -> np.ndarray:
    """(M,): all channels of the electrodes that are `suspect` in most of what they read, or of what they drive.

    One amplifier with an odd gain spoils only half of an electrode's readings, and the reference cancels it.
    """
    is_faulty = np.zeros(len(protocol.currents), bool)
    for used in (protocol.sense != 0, protocol.driven != 0):
        is_faulty |= suspect @ used.astype(float) > _FAULTY_SHARE * (judged @ used.astype(float))
    return protocol.electrodes_used @ is_faulty


def _unevenness(gains: np.ndarray, known: np.ndarray, usual: UsualChanges) -> float:
    """The smooth part of the logarithmic `gains` (M,) that differs from one side of the ring to another.

    What is the same all round comes from the electrodes' size or the tank's height. What is rough or breaks
    reciprocity comes from amplifiers. They add to the smooth part too, so as much is taken off it.
    """
    sizes = np.abs(usual.expected) / np.abs(usual.protocol.driven).max(axis=1)
    kinds = np.unique((sizes / sizes.max()).round(6), return_inverse=True)[1]
    if not usual.is_disc:  # No two channels are alike, so those of about one size count as alike.
        kinds = _SIZE_CLASSES * kinds // (kinds.max() + 1)
    is_of_kind = (kinds == np.arange(kinds.max() + 1)[:, None]) & known
    all_round = row_medians(np.broadcast_to(gains, is_of_kind.shape), is_of_kind)[kinds, 0]
    change = np.where(known, gains - all_round, 0) * usual.expected / usual.units
    smooth = np.sum((change @ usual.smooth) ** 2)
    rough = (change @ change - smooth) * usual.smooth.shape[1] / len(change)
    one_way = np.sum(usual.reciprocity.fit(change[None], known[None]).residual ** 2)
    return float(np.sqrt(max(0, smooth - max(3 * rough, one_way)) / len(change)))
