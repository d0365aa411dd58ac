"""The one step that says what the numbers from any reader mean."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

import numpy as np

from eitrbf.errors import InputError
from eitrbf.physics.protocol import Protocol, disc_frame, skip_protocol
from eitrbf.readers.arrangements import Arrangement, arrangements
from eitrbf.readers.frames import Frames
from eitrbf.readers.likeness import LEAST_LIKENESS, departure, likeness
from eitrbf.readers.orders import Order, Skips, orders, usual_skips

_SAMPLED_FRAMES = 12
_MOST_CANDIDATES = 40


@dataclass(frozen=True)
class _Fit:
    arrangement: Arrangement
    order: Order
    sample: np.ndarray  # A few of the frames, in the protocol's order.

    @cached_property
    def scores(self) -> np.ndarray:
        return likeness(self.sample, self.order.protocol)

    @cached_property
    def departure(self) -> float:
        return float(np.median(departure(self.sample, self.order.protocol)))

    @property
    def score(self) -> float:
        return float(self.scores.mean())

    @property
    def fits(self) -> bool:
        return bool((self.scores >= LEAST_LIKENESS).mean() >= 0.5)


def interpret(array: np.ndarray, skips: Skips, is_complex: bool | None) -> Frames:
    """Frames, perhaps still complex, from the reading of `array` that looks most like a tank."""
    array = np.squeeze(_measurable(array))
    shape = " × ".join(map(str, array.shape or (1,)))
    if array.ndim > 3 or (array.ndim == 3 and len(array) == array.shape[2]):
        raise InputError(
            f"it is unclear which axis of {shape} values counts the frames. Save one frame a row"
        )
    candidates = sorted(arrangements(array, is_complex), key=attrgetter("rank"))[:_MOST_CANDIDATES]
    best = _best(fit for candidate in candidates for fit in _fits(candidate, [skips]))
    if rival := _other_pattern(best, candidates):
        drive, sense = rival.order.skips
        raise InputError(
            f"its values do not follow {_pattern(skips)} but look like {_pattern((drive, sense))}. "
            f"If they are, pass --drive-skip {drive} --sense-skip {sense}"
        )
    if not best or not (best.fits or any(candidate.is_plain for candidate in candidates)):
        raise InputError(
            f"its {shape} values do not make whole frames of a tank. With 16 electrodes a frame has 208 or "
            "256 values (8 electrodes: 40 or 64; 32: 928 or 1024). Check that the file is complete, and "
            "remove any other numbers from it"
        )
    if not best.fits:
        raise InputError(
            f"its {shape} values do not look like a circular tank with {_pattern(skips)} in any known order "
            f"(likeness {best.score:.2f}, where {LEAST_LIKENESS} is needed). Give the voltages as measured, "
            "not differences from a reference; for another pattern pass --drive-skip and --sense-skip"
        )
    found = f"{best.arrangement.listed.shape[1]} values a frame, {best.order.name}, {_pattern(skips)}"
    return Frames(
        best.order(best.arrangement.listed), best.order.protocol, notes=(found, *best.arrangement.notes)
    )


def stated(values: np.ndarray, currents: np.ndarray, pairs: np.ndarray, kind: str) -> Frames:
    """Frames from a file that states its protocol: `values` (n, D, P), `currents` (L, D), `pairs` (P, L)."""
    drives = currents.shape[1]
    whole = Protocol(currents, np.tile(pairs, (drives, 1)), np.arange(drives).repeat(len(pairs)))
    # Driven electrodes show their contact impedance more than the tank.
    kept = ~(whole.sense * whole.driven).any(axis=1)
    if not kept.any() or not np.median(np.abs(disc_frame(whole.select(kept)))) > 0:
        raise InputError("too few of its pairs lie on electrodes that carry no current")
    frames = Frames(_measurable(values).reshape(len(values), -1)[:, kept], whole.select(kept))
    # The adjacent pattern holds all that four electrodes can measure, and every method takes it.
    adjacent = frames.within(skip_protocol(frames.electrodes))
    pattern = f"its {frames.electrodes} adjacent drives" if adjacent else f"its own {drives} drives"
    return replace(adjacent or frames, notes=(f"{kind} file, with {pattern}",))


def _measurable(array: np.ndarray) -> np.ndarray:
    """Double precision, with NaN for infinities and for what meters write on overload, such as 9.9e37."""
    with np.errstate(invalid="ignore", over="ignore"):
        array = array.astype(complex) if array.imag.any() else array.real.astype(float)
        return np.where(np.abs(array) < 1e30, array * (np.abs(array) > 1e-30), np.nan)


def _fits(arrangement: Arrangement, patterns: Iterable[Skips]) -> Iterable[_Fit]:
    listed = arrangement.listed
    sample = listed[np.linspace(0, len(listed) - 1, min(len(listed), _SAMPLED_FRAMES)).astype(int)]
    for skips in patterns:
        for order in orders(arrangement.electrodes, skips):
            if order.size == listed.shape[1]:
                yield _Fit(arrangement, order, order(sample))


def _best(fits: Iterable[_Fit]) -> _Fit | None:
    """The plainest of the readings that come close to the best one."""
    fits = list(fits)
    bar = max((fit.score for fit in fits), default=0) - 0.05
    close = [fit for fit in fits if fit.score >= bar]
    # Rounding keeps the usual order ahead of one that is its equal by reciprocity.
    return min(close, key=lambda fit: (fit.arrangement.rank, -round(fit.score, 6)), default=None)


def _other_pattern(best: _Fit | None, candidates: list[Arrangement]) -> _Fit | None:
    """A usual pattern that suits the values much better. Correlation alone cannot tell like patterns apart.

    Objects can hide the difference, but the empty tank shows it, and no image is made without that.
    """
    if best is None or not best.fits:
        likely, bar = candidates[:3], 0.45  # Refused anyway, so this only improves the message.
    elif best.arrangement.electrodes != candidates[0].electrodes:
        likely, bar = candidates[:1], 0.2  # Half of a ring's values can look like a smaller ring.
    elif best.departure > 0.12:
        likely = [best.arrangement]
        bar = min(0.2, 0.4 * best.departure)
    else:
        return None
    fits = (fit for candidate in likely for fit in _fits(candidate, usual_skips(candidate.electrodes)))
    close = [fit for fit in fits if fit.order.minus is None and fit.departure < bar and fit.fits]
    rival = min(close, key=attrgetter("departure"), default=None)
    return None if best and rival and rival.order.skips == best.order.skips else rival


def _pattern(skips: Skips) -> str:
    return "the adjacent pattern" if skips == (0, 0) else "drive skip {} and sense skip {}".format(*skips)
