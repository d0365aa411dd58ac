"""A picture of a set-up, by which a user checks what the files were taken to say."""

from typing import BinaryIO

import numpy as np

from eitrbf.physics.protocol import Protocol
from eitrbf.physics.sensor import Body
from eitrbf.report.sketch import Sketch, View, on_white

_SIZE = (800, 800)
_VIEW = ((125, 50), 600)
_ELECTRODES = (178, 24, 43)
_CURRENT = (230, 130, 20)
_VOLTAGE = (33, 102, 172)
_BENDS = (0.15, 0.3)  # Of their lines towards the middle, so that they leave the wall and each other.


def setup_text(body: Body, protocol: Protocol) -> str:
    lines = [f"{len(body)} electrodes, {protocol.currents.shape[1]} drives, {len(protocol)} values a frame"]
    if pairs := _first_pairs(protocol):
        (source, sink), (plus, minus) = np.add(pairs, 1)
        lines.append(
            f"The first: current in at {source} and out at {sink} (orange); voltage of {plus} less {minus} (blue)"
        )
    return "\n".join(lines)


def save_setup(body: Body, protocol: Protocol, file: BinaryIO) -> None:
    sketch = Sketch(*_SIZE)
    view = View(body, *_VIEW)
    for pair, colour, depth in zip(_first_pairs(protocol), (_CURRENT, _VOLTAGE), _BENDS, strict=False):
        ends = body.places[list(pair)]
        sketch.line(view(np.array([ends[0], (1 - depth) * ends.mean(axis=0), ends[1]])), colour, 2)
    view.draw_body(sketch, _ELECTRODES, 17)
    view.draw_axes(sketch)
    sketch.text((_SIZE[0] / 2, _SIZE[1] - 40), setup_text(body, protocol), 17)
    on_white(sketch.picture()).save(file, "PNG", compress_level=1)


def _first_pairs(protocol: Protocol) -> list[tuple[int, int]]:
    """The first value's source and sink, and its plus and minus. Empty if it is not of two pairs."""
    patterns = protocol.driven[0], protocol.sense[0]
    if any(np.count_nonzero(each) != 2 for each in patterns):
        return []
    return [(int(each.argmax()), int(each.argmin())) for each in patterns]
