"""The one step that says what the numbers from any reader mean."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eitrbf.arrays import evenly, row_medians
from eitrbf.readers.candidates import MOST_RECIPROCITY_ERROR, USUAL_ELECTRODES, Candidates, Reading
from eitrbf.readers.frames import FRAMES_AT_A_TIME, Frames
from eitrbf.readers.likeness import LEAST_LIKENESS, in_phase
from eitrbf.readers.listing import Listing
from eitrbf.readers.orders import Order, Skips
from eitrbf.threads import row_blocks

_COMPARED_FILES = 12
# For the ratio of two frames with gains left in: its typical logarithm, and the share that breaks reciprocity.
_MOST_LOG_RATIO = 0.4
_MOST_RATIO_ERROR = 0.4
_ABOUT_AS_GOOD = 1.5  # A reading may break reciprocity so many times as much as the best.
_UPSIDE_DOWN = -0.8  # As a likeness.
_LEAST_SIGN_AGREEMENT = 0.2  # The share of right signs less that of wrong ones.


def interpret(listings: Sequence[Listing]) -> list[Frames]:
    """Frames, perhaps still complex, from the reading of each listing that looks most like a tank.

    The listings come from one instrument. So one that looks like no tank takes the order of one that does, or
    else the order in which their ratios obey reciprocity, as they do whatever gain each channel has.
    """
    files = [Candidates(listing) for listing in listings]
    example = None
    readings = []
    for file in files:
        readings.append(_following(file, example) or _own(file))
        example = example or readings[-1]
    if not all(readings):
        example = example or _by_ratios(files)
    frames = []
    for file, found in zip(files, readings, strict=True):
        reading = found or (example and file.like(example)) or _as_stated(file)
        if not reading:
            raise file.error(_why_unread(file))
        frames.append(_frames(file.listing, reading))
    return frames


def _following(file: Candidates, example: Reading | None) -> Reading | None:
    """Its reading like that of an earlier file, if that obeys reciprocity about as well as any other."""
    reading = example and file.like(example)
    if not reading or reading.order.is_half:
        return None
    if reading.reciprocity_error < MOST_RECIPROCITY_ERROR:
        return reading
    own = file.best
    if own and own.fits and reading.reciprocity_error < _ABOUT_AS_GOOD * own.reciprocity_error:
        return reading
    return None


def _own(file: Candidates) -> Reading | None:
    if file.listing.order is None and not file.listing.sensor.protocol and (skips := file.other_pattern()):
        advice = "If they are, pass --drive-skip {} --sense-skip {}".format(*skips)
        stated = _pattern(file.listing.skips)
        raise file.error(f"its values do not follow {stated} but look like {_pattern(skips)}. {advice}")
    return file.best if file.best and file.best.fits else None


def _by_ratios(files: list[Candidates]) -> Reading | None:
    """The reading of the first file in whose order the ratios of all frames obey reciprocity."""
    first = files[0]
    errors = {}
    for example in first.readings(first.likely, first.listing.skips):
        order = example.order
        if order.kind != "potentials" and not order.is_half and _may_have_gains(example):
            others = [files[index].like(example) for index in evenly(len(files), _COMPARED_FILES)[1:]]
            errors[example] = _ratio_error(
                np.vstack([each.sample for each in (example, *others) if each]), order
            )
    # The plainest goes before one that is its equal by reciprocity.
    bar = min(_MOST_RATIO_ERROR, _ABOUT_AS_GOOD * min(errors.values(), default=0))
    return next((example for example, error in errors.items() if error <= bar), None)


def _may_have_gains(reading: Reading) -> bool:
    """Gains and swapped leads leave most signs as a disc has them. Decibels would turn its sizes upside down."""
    expected = reading.order.usual.expected
    signs = np.sign(np.nan_to_num(in_phase(reading.sample, expected)) * expected)
    return bool(abs(signs.mean()) > _LEAST_SIGN_AGREEMENT and reading.score > _UPSIDE_DOWN)


def _ratio_error(frames: np.ndarray, order: Order) -> float:
    """The share of the changes from the first of the `frames` (n, M) that breaks reciprocity."""
    usual = order.usual
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(np.abs(frames[1:] / frames[0]))
    alive = np.isfinite(logs)
    logs = np.where(alive, logs - row_medians(logs, alive), 0)
    if not logs.any() or np.median(np.abs(logs)) > _MOST_LOG_RATIO:
        return np.inf
    changes = np.expm1(logs.clip(-1, 1)) * usual.expected / usual.units
    errors = usual.reciprocity.fit(changes, alive).deviation()
    return float(np.sqrt(np.nan_to_num(errors**2, nan=1).mean() / np.mean(changes**2)))


def _as_stated(file: Candidates) -> Reading | None:
    """With its order stated, a listing is read however it looks."""
    if file.listing.order is None:
        return None
    # Any count of values can be cut into frames of some odd ring.
    likely = [each for each in file.likely if not each.is_split or each.electrodes in (8, *USUAL_ELECTRODES)]
    return next(file.readings(likely, file.listing.skips), None)


def _frames(listing: Listing, reading: Reading) -> Frames:
    arrangement = reading.arrangement
    order = _with_gaps_as_halves(reading)
    is_complex = arrangement.imaginary is not None or np.iscomplexobj(arrangement.real)
    voltages = np.empty((len(arrangement), len(order.protocol)), complex if is_complex else float)
    for rows in row_blocks(len(voltages), FRAMES_AT_A_TIME):
        voltages[rows] = order(arrangement.listed(rows))
    if is_complex and not voltages.imag.any():
        voltages = voltages.real
    found = f"{arrangement.size} values a frame, {order.name}"
    if not listing.sensor.protocol:
        found += f", {_pattern(order.skips)}"
    return Frames(
        voltages,
        order.protocol,
        listing.source,
        (found, *listing.notes, *arrangement.notes),
        rate=listing.rate,
        is_half=order.is_half,
        body=order.body,
        belt_offset=listing.belt_offset,
    )


def _with_gaps_as_halves(reading: Reading) -> Order:
    """An instrument may measure one of each two reciprocal values, and write 0 in the other's place."""
    order = reading.order
    partners = order.protocol.reciprocals
    measured = (np.abs(reading.sample) > 0).any(axis=0)
    if partners is None or order.minus is not None or (measured != measured[partners]).mean() < 0.9:
        return order
    places = np.where(measured, order.places, order.places[partners])
    return replace(order, name=f"{order.name}, of which half are measured", places=places)


def _why_unread(file: Candidates) -> str:
    listing = file.listing
    shape = " × ".join(map(str, np.squeeze(listing.values).shape or (1,)))
    plain = [arrangement for arrangement in file.arrangements if arrangement.is_plain]
    # A half frame has so many possible sizes that one may fit by chance.
    scores = [
        each.score
        for each in file.readings(plain, listing.skips)
        if not each.order.is_half or each.arrangement.electrodes in USUAL_ELECTRODES
    ]
    if not listing.sensor.is_usual and (scores or listing.sensor.electrodes):
        return _why_not_of_sensor(listing, shape, scores)
    if not scores or listing.order:
        stated = [f"in {listing.frames_in}"] if listing.frames_in else []
        if listing.order:
            stated.append(f"with --order {listing.order}")
        if listing.skips != (0, 0):
            stated.append(f"for {_pattern(listing.skips)}")
        return (
            f"its {shape} values do not make whole frames {' '.join(stated) or 'of a tank'}. With 16 electrodes "
            "an adjacent frame has 104, 208 or 256 values (8 electrodes: 20, 40 or 64; 32: 464, 928 or 1024). "
            "Check that the file is complete, and remove any other numbers from it. Any other list of measurements "
            "needs --protocol"
        )
    return (
        f"its {shape} values do not look like a circular tank with {_pattern(listing.skips)} in any known order "
        f"(likeness {max(scores):.2f}, where {LEAST_LIKENESS} is needed). Give the voltages as measured, not "
        "differences from a reference or decibels. For another pattern pass --drive-skip and --sense-skip, or "
        "--protocol. If the body is far from round, give its --outline. If each channel has its own gain, state "
        "the order with --order"
    )


def _why_not_of_sensor(listing: Listing, shape: str, scores: list[float]) -> str:
    sensor = listing.sensor
    if scores:
        return (
            f"its {shape} values do not look like those of this body with these electrodes and this protocol "
            f"(likeness {max(scores):.2f}, where {LEAST_LIKENESS} is needed). Check the order of the electrodes and "
            "of the protocol's rows, and give the voltages as measured. `eitrbf setup` draws what was understood. "
            "If each channel has its own gain, --order fixed takes the values as they are"
        )
    if sensor.protocol:
        return f"its {shape} values do not make whole frames of the protocol, which has {len(sensor.protocol)} values"
    return (
        f"its {shape} values do not make whole frames of {sensor.electrodes} electrodes with "
        f"{_pattern(listing.skips)}. Any other list of measurements needs --protocol"
    )


def _pattern(skips: Skips) -> str:
    return "the adjacent pattern" if skips == (0, 0) else "drive skip {} and sense skip {}".format(*skips)
