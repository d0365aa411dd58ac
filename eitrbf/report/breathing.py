"""The panel beside a chest's image: the global curve, the rate and the shares."""

import numpy as np
from PIL import Image

from eitrbf.experiment.breathing import Breathing
from eitrbf.experiment.reconstruction import Reconstruction
from eitrbf.report.sketch import Sketch, on_white

PANEL_WIDTH = 680
# The edges of the curve, in pixels.
_LEFT = 70
_RIGHT = 650
_TOP = 70
_BOTTOM = 340
_BARS = (520, 590)  # The heights at which the shares stand.
_BLUE = (40, 115, 180)
_PALE = (150, 198, 222)
_RED = (200, 60, 55)
_MOST_MARKED = 100  # Breaths. More dots would hide the curve.


def breathing_panel(result: Reconstruction, breathing: Breathing, height: int) -> Image.Image:
    sketch = Sketch(PANEL_WIDTH, height)
    middle = (_LEFT + _RIGHT) / 2
    if len(breathing.curve) > 1:
        sketch.text((middle, 22), "Global curve: the mean fall of conductivity, in %", 17)
        _draw_curve(sketch, result, breathing)
        sketch.text((middle, _BOTTOM + 75), breathing.rate_text, 17)
    if breathing.quality:
        sketch.text((middle, _BARS[0] - 45), "Shares of ventilation", 17)
        for y, (one, other) in zip(_BARS, [("right", "left"), ("front", "back")], strict=True):
            divide = _LEFT + (_RIGHT - _LEFT) * np.nan_to_num(breathing.shares[one], nan=0.5)
            sketch.line([(_LEFT, y), (divide, y)], _BLUE, 20)
            sketch.line([(divide, y), (_RIGHT, y)], _PALE, 20)
            sketch.text((_LEFT, y + 14), f"{one} {breathing.shares[one]:.0%}", anchor="la")
            sketch.text((_RIGHT, y + 14), f"{other} {breathing.shares[other]:.0%}", anchor="ra")
    return on_white(sketch.picture())


def _draw_curve(sketch: Sketch, result: Reconstruction, breathing: Breathing) -> None:
    times = result.times if result.rate else result.first + np.arange(len(breathing.curve))
    percents = 100 * breathing.curve
    x_limits = times[0], times[-1]
    y_limits = min(np.nanmin(percents), 0), max(np.nanmax(percents), 0.1)
    points = np.column_stack(
        [np.interp(times, x_limits, (_LEFT, _RIGHT)), np.interp(percents, y_limits, (_BOTTOM, _TOP))]
    )
    for piece in np.split(points, np.flatnonzero(np.isnan(percents))):
        sketch.line(piece[np.isfinite(piece[:, 1])], _BLUE, 1.5)
    if len(breathing.breaths.ends) <= _MOST_MARKED:
        for place in points[np.concatenate(breathing.breaths)]:
            sketch.dot(place, 2.5, _RED)

    bottom = _BOTTOM + 8
    sketch.x_axis(x_limits, (_LEFT, _RIGHT), bottom)
    sketch.y_axis(y_limits, (_BOTTOM, _TOP), _LEFT - 8)
    sketch.text(((_LEFT + _RIGHT) / 2, bottom + 34), "seconds" if result.rate else "frame", 13)
