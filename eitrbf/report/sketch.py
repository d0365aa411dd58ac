"""Plain drawing with Pillow. `reconstruct` uses this, since Matplotlib takes longer to start than a frame to image."""

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from eitrbf.physics.sensor import Body

INK = (40, 40, 40)
GREY = (130, 130, 130)
Colour = tuple[int, int, int]
Pair = tuple[float, float]
_TICK = 4
_TICK_SPACING = 85  # About so many pixels.
_FINER = 2  # Lines are drawn so many times as large and then shrunk, which smooths them.
_LABEL_GAP = 17  # Pixels from an electrode to its number.


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)


class Sketch:
    """Places are in pixels from the top left."""

    def __init__(self, width: int, height: int) -> None:
        self._image = Image.new("RGBA", (_FINER * width, _FINER * height), (255, 255, 255, 0))
        self._draw = ImageDraw.Draw(self._image)

    def line(self, points: ArrayLike, colour: Colour = INK, width: float = 1) -> None:
        self._draw.line((_FINER * np.asarray(points)).ravel().tolist(), colour, round(_FINER * width))

    def dot(self, place: ArrayLike, radius: float, colour: Colour = INK) -> None:
        self._draw.circle((_FINER * np.asarray(place)).tolist(), _FINER * radius, colour)

    def text(
        self, place: ArrayLike, text: str, size: int = 15, anchor: str = "mm", colour: Colour = INK
    ) -> None:
        """`anchor` is Pillow's: l, m or r, and then a (top), m or d (bottom)."""
        x, y = _FINER * np.asarray(place)
        self._draw.text((x, y), text, colour, _font(_FINER * size), anchor, align="center")

    def x_axis(self, limits: Pair, ends: Pair, y: float) -> None:
        """From the pixel `ends[0]`, where it has the value `limits[0]`, to `ends[1]`."""
        self.line([(ends[0], y), (ends[1], y)], GREY)
        for x, label in _ticks(limits, ends):
            self.line([(x, y), (x, y + _TICK)], GREY)
            self.text((x, y + _TICK + 2), label, 13, "ma")

    def y_axis(self, limits: Pair, ends: Pair, x: float) -> None:
        self.line([(x, ends[0]), (x, ends[1])], GREY)
        for y, label in _ticks(limits, ends):
            self.line([(x - _TICK, y), (x, y)], GREY)
            self.text((x - _TICK - 3, y), label, 13, "rm")

    def picture(self) -> Image.Image:
        """Clear where nothing is drawn."""
        return self._image.reduce(_FINER)


def _ticks(limits: Pair, ends: Pair) -> list[tuple[float, str]]:
    """The pixels and labels of round numbers between the limits."""
    low, high = map(float, limits)
    rough = (high - low) / max(2, abs(ends[1] - ends[0]) / _TICK_SPACING)
    steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = steps[np.abs(np.log(steps / rough)).argmin()]
    values = step * np.arange(np.ceil(low / step - 0.01), np.floor(high / step + 0.01) + 1) + 0.0
    return [(float(np.interp(value, limits, ends)), f"{value:.10g}") for value in values]


def write_on(picture: Image.Image, place: tuple[float, float], text: str, size: int) -> None:
    ImageDraw.Draw(picture).text(place, text, INK, _font(size), "mm")


def on_white(picture: Image.Image) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")


@dataclass(frozen=True)
class View:
    """The body's bounding square as a square of pixels."""

    body: Body
    corner: tuple[int, int]
    side: int

    @property
    def reach(self) -> np.ndarray:
        """(2,): half of the body's width and height, in radii."""
        return self.body.wall.reach if self.body.wall else np.ones(2)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """From radii to pixels."""
        return np.add(self.corner, self.side / 2 * (1 + points * [1, -1] / self.reach.max()))

    def draw_body(self, sketch: Sketch, colour: Colour = INK, size: int = 13) -> None:
        """Its wall, and its electrodes with their numbers."""
        body = self.body
        for loop in body.wall.loops if body.wall else [body.points_at(np.arange(0, 360, 2))]:
            sketch.line(self(np.vstack([loop, loop[:2]])), GREY, 1.5)
        for number, (start, end) in enumerate(body.spans, 1):
            points = self(body.points_at(np.linspace(start, end, 9)))
            sketch.line(points, colour, 6)
            along = (points[-1] - points[0]) / np.linalg.norm(points[-1] - points[0])
            sketch.text(points[4] + _LABEL_GAP * along[::-1] * [1, -1], str(number), size, colour=colour)

    def draw_axes(self, sketch: Sketch) -> None:
        """Axes in the user's unit."""
        corners = np.array([-self.reach, self.reach])
        (left, bottom), (right, top) = self(corners)
        (low_x, low_y), (high_x, high_y) = self.body.in_units(corners)
        sketch.x_axis((low_x, high_x), (left, right), bottom + 2 * _LABEL_GAP)
        sketch.y_axis((low_y, high_y), (bottom, top), left - 2 * _LABEL_GAP)
