"""A picture of a set-up, by which a user checks what the files were taken to say."""

from typing import BinaryIO

import numpy as np

from eitrbf.physics.protocol import Protocol
from eitrbf.physics.sensor import Body
from eitrbf.report.sketch import Sketch, View, on_white

_SIZE = (800, 800)
_VIEW = ((110, 60), 600)
_ELECTRODES = (178, 24, 43)
_CURRENT = (230, 130, 20)
_VOLTAGE = (33, 102, 172)


def setup_text(body: Body, protocol: Protocol) -> str:
    lines = [f"{len(body)} electrodes, {protocol.currents.shape[1]} drives, {len(protocol)} values a frame"]
    if pairs := _first_pairs(protocol):
        (source, sink), (plus, minus) = np.add(pairs, 1)
        lines.append(
            f"The first: current in at {source} and out at {sink}; voltage of {plus} less that of {minus}"
        )
    return "\n".join(lines)


def save_setup(body: Body, protocol: Protocol, file: BinaryIO) -> None:
    sketch = Sketch(*_SIZE)
    view = View(body, *_VIEW)
    for pair, colour, word in zip(
        _first_pairs(protocol), (_CURRENT, _VOLTAGE), ("current", "voltage"), strict=False
    ):
        ends = view(body.places[list(pair)])
        towards = view(np.zeros(2)) - ends.mean(axis=0)
        bend = ends.mean(axis=0) + (50 if word == "current" else 90) * towards / (np.linalg.norm(towards) + 1)
        sketch.line([ends[0], bend, ends[1]], colour, 2)
        sketch.text(bend + 32 * towards / (np.linalg.norm(towards) + 1), word, colour=colour)
    view.draw_body(sketch, _ELECTRODES, 17)
    view.draw_extent(sketch)
    sketch.text((_SIZE[0] / 2, _SIZE[1] - 40), setup_text(body, protocol), 17)
    on_white(sketch.picture()).save(file, "PNG", compress_level=1)


def _first_pairs(protocol: Protocol) -> list[tuple[int, int]]:
    """The first value's source and sink, and its plus and minus. Empty if it is not of two pairs."""
    patterns = protocol.driven[0], protocol.sense[0]
    if any(np.count_nonzero(each) != 2 for each in patterns):
        return []
    return [(int(each.argmax()), int(each.argmin())) for each in patterns]
