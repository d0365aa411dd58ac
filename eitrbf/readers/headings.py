"""What the names of a table's columns, or of its rows, say about them."""

import re
from collections import defaultdict

import numpy as np

from eitrbf.readers.orders import ELECTRODE_COUNTS, SMALLEST_FRAME

_TOTALS = {
    "total",
    "totals",
    "totale",
    "sum",
    "summe",
    "somme",
    "suma",
    "gesamt",
    "min",
    "max",
    "minimum",
    "maximum",
}
_SPREADS = {"std", "stdev", "stddev", "sd", "variance"}
_MEANS = {"mean", "average", "avg", "median", "mittelwert", "moyenne"}
_FILLERS = {"grand", "of", "all", "row", "rows", "column", "frames", "value", "voltage", "dev", "v", "mv"}
_MAGNITUDE = {"magnitude", "magnitudes", "mag", "amplitude", "amplitudes", "amp", "abs", "modulus", "betrag"}
_PHASE = {"phase", "phases", "phi", "angle", "arg", "theta"}
_REAL = {"re", "real", "vr"}
_IMAGINARY = {"im", "imag", "imaginary", "vi"}
_DEGREES = {"deg", "degree", "degrees", "°", "grad"}
_RADIANS = {"rad", "radian", "radians"}
_OF_FRAMES = {"frame", "f", "t", "time", "scan", "sample", "run", "row", "step"}
_OF_CHANNELS = {"ch", "chan", "channel", "pair", "drive", "electrode"}
_CLOCK = re.compile(r"(t|time|timestamp|frame|index)([ _]*[(\[]?m?s[)\]]?)?", re.IGNORECASE)
_MOST_NUMBERS_IN_NAME = 4  # Of a channel's electrodes. More are a date.

Names = dict[int, str]  # By line. Not every line has one.


def is_summary(name: str, kinds: set[str] = _TOTALS | _SPREADS | _MEANS) -> bool:
    """Whether that is all the name says. "5 min" and "max depth" name frames."""
    words = _words(name) - _FILLERS
    return bool(words) and words <= kinds and not any(map(str.isdigit, name))


def by_headings(lines: np.ndarray, names: Names, way: str, may_pair: bool) -> tuple[np.ndarray, list[str]]:
    """The `lines` (n, values) in the order of their numbers, without summaries, and with complex ones joined.

    `way` is "row" or "column", for the notes that come with them.
    """
    notes = []
    order = _numbered_order(names, *lines.shape)
    if order is not None:
        lines = lines[order]
        names = {place: names[line] for place, line in enumerate(order.tolist()) if line in names}
        notes.append(f"{way}s put in the order of their numbers")
    words = {line: _words(name) for line, name in names.items()}

    def named(kind: set[str]) -> list[int]:
        return [line for line, own in words.items() if own & kind]

    dropped = {line for line, name in names.items() if is_summary(name, _TOTALS | _SPREADS)}
    means = {line for line, name in names.items() if is_summary(name, _MEANS)}
    if len(lines) - len(dropped | means) > max(1, len(means)):  # Otherwise the means are the frames.
        dropped |= means
    if way == "column" and len(lines) > SMALLEST_FRAME:  # Elsewhere "frame" may name the voltages.
        dropped |= {line for line, name in names.items() if _CLOCK.fullmatch(name.strip(" #"))}
    if dropped:
        notes.append(f"{len(dropped)} {way}(s) of times, totals or the like left out")

    real = named(_REAL)
    imaginary = named(_IMAGINARY)
    magnitudes = named(_MAGNITUDE)
    phases = named(_PHASE)
    # With no magnitudes beside it, "angle 90" or "phase 2" names a frame.
    are_phases = phases and (len(phases) == len(magnitudes) or not re.search(r"\d", names[phases[0]]))
    if may_pair and len(real) == len(imaginary) > 0 and not set(real) & set(imaginary):
        lines = lines.astype(complex)
        lines[real] += 1j * lines[imaginary]
        dropped |= set(imaginary)
        notes.append(f"{way}s of real and imaginary parts joined")
    elif are_phases and not set(phases) & set(magnitudes):
        unit = _radians_per_unit(lines[phases], words[phases[0]])
        if may_pair and unit and len(magnitudes) == len(phases):
            lines = lines.astype(complex)
            lines[magnitudes] *= np.exp(1j * unit * lines[phases].real)
            notes.append(f"{way}s of magnitudes and phases joined")
        else:  # Magnitudes alone give the same image.
            notes.append(f"{way}s of phases left out")
        dropped |= set(phases)
    if len(dropped) == len(lines):
        return lines, []
    return np.delete(lines, list(dropped), axis=0) if dropped else lines, notes


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+|°", name.lower()))


def _radians_per_unit(phases: np.ndarray, words: set[str]) -> float | None:
    """None where small phases may be in either unit."""
    if words & _RADIANS:
        return 1.0
    if words & _DEGREES or (np.abs(phases) > 2 * np.pi).any():
        return np.pi / 180
    return None


def _numbered_order(names: Names, count: int, length: int) -> np.ndarray | None:
    """Sorts channels named as ch208 or ch1, ch10, ch100, and turns a list of d16_p14 round. None if all stay."""
    families: dict[str, dict[int, tuple[int, ...]]] = defaultdict(dict)
    for line, name in names.items():
        numbers = tuple(map(int, re.findall(r"\d{1,9}", name)))
        if 0 < len(numbers) <= _MOST_NUMBERS_IN_NAME:
            families[re.sub(r"\d+", "", name.lower())][line] = numbers
    order = np.arange(count if families else 0)
    for family, keys in families.items():
        listed = list(keys.values())
        words = _words(family)
        is_of_frames = not words or (words <= _OF_FRAMES and len(listed[0]) == 1)
        if len(keys) < SMALLEST_FRAME <= length and not words & _OF_CHANNELS:  # Each may be a whole frame.
            continue
        if is_of_frames or len(set(listed)) < max(len(listed), ELECTRODE_COUNTS[0]):
            continue
        if len(listed[0]) == 1 or listed == sorted(listed, reverse=True):
            order[list(keys)] = sorted(keys, key=keys.__getitem__)
    return None if (np.diff(order) > 0).all() else order
