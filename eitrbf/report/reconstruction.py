"""Pictures of the images of measured frames."""

import textwrap
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageFilter

from eitrbf.arrays import evenly
from eitrbf.experiment.reconstruction import Reconstruction
from eitrbf.metrics.verdict import ACCEPTED
from eitrbf.physics.pixels import pixel_grid
from eitrbf.report.breathing import breathing_panel
from eitrbf.report.sketch import GREY, Sketch, View, on_white, write_on

MOST_ANIMATED_FRAMES = 200
_SIZE = (760, 680)
_CORNER = (105, 70)
_SIDE = 480
_BAR = (670, 130, 20, 380)  # Left, top, width and height.
_TITLE = (345, 22)
# From the most resistive, through the reference, to the most conductive.
_COLOURS = np.array(
    [
        (8, 48, 107),
        (40, 115, 180),
        (150, 198, 222),
        (247, 247, 247),
        (244, 165, 130),
        (200, 60, 55),
        (103, 0, 31),
    ]
)
_SHADES = 127  # On each side of the reference.
_PALETTE = np.column_stack(
    [np.interp(np.linspace(0, 6, 2 * _SHADES + 1), range(7), each) for each in _COLOURS.T]
).astype(np.uint8)
_DOUBT_PALETTE = np.linspace((247, 247, 247), (63, 0, 125), len(_PALETTE)).astype(np.uint8)
_ABOUT_UNCERTAINTY = "How much the scenes that explain the frame differ. It does not cover a wrong set-up."
_UNUSABLE_COLOUR = (170, 170, 170)
_LEAST_SPAN = 0.05  # Keeps an empty tank white, where a full scale would paint its noise.


def save_image(result: Reconstruction, file: BinaryIO) -> None:
    """A PNG of a chest's tidal image or of the frame that changed most, with its verdict."""
    quality = result.quality
    image = result.conductivity[quality.most_changed]
    title = _title(result, quality.most_changed)
    breathing = result.breathing
    if breathing and breathing.quality:
        quality = breathing.quality
        image = 1 - breathing.tidal
        title = f"{result.method}, tidal image"
    caption = "\n".join(textwrap.fill(text, 90) for text in [f"Quality: {quality.verdict}", *result.advice])
    picture = _Painter(result, image[None], caption)(image, title)
    if breathing:
        picture = _side_by_side(picture, breathing_panel(result, breathing, _SIZE[1]))
    elif result.uncertainty is not None:
        deviations = result.uncertainty[quality.most_changed]
        painter = _UncertaintyPainter(result, deviations[None], _ABOUT_UNCERTAINTY)
        picture = _side_by_side(picture, painter(deviations, "uncertainty"))
    picture.save(file, "PNG", compress_level=1)


def _side_by_side(left: Image.Image, right: Image.Image) -> Image.Image:
    wide = Image.new("RGB", (left.width + right.width, left.height))
    wide.paste(left)
    wide.paste(right, (left.width, 0))
    return wide


def save_animation(result: Reconstruction, file: BinaryIO) -> None:
    """A GIF of evenly spaced frames and the one that changed most, on one colour scale."""
    quality = result.quality
    shown = np.union1d(evenly(len(result.conductivity), MOST_ANIMATED_FRAMES - 1), quality.most_changed)
    if result.breathing:  # Frames from far apart would show breaths at random.
        first = np.clip(
            quality.most_changed - MOST_ANIMATED_FRAMES // 2, 0, len(result.conductivity) - len(shown)
        )
        shown = first + np.arange(len(shown))
    # A spoilt frame must not make all the others pale.
    words = quality.words
    is_sound = np.isin(words[shown], ACCEPTED) | (words[shown] == words[quality.most_changed])
    painter = _Painter(result, result.conductivity[shown[is_sound]], "")
    palette = painter(result.conductivity[quality.most_changed], result.method).quantize()
    pictures = [
        painter(result.conductivity[index], f"{_title(result, index)}: {words[index]}").quantize(
            palette=palette, dither=Image.Dither.NONE
        )
        for index in shown
    ]
    duration = int(np.clip(5000 / len(shown), 60, 700))
    pictures[0].save(
        file, "GIF", save_all=True, append_images=pictures[1:], duration=duration, loop=0, optimize=False
    )


class _Painter:
    """Draws images of a result, on a scale that holds all of `scaled_to` (k, E)."""

    palette = _PALETTE
    label = "conductivity\nrelative to\nthe reference"

    def __init__(self, result: Reconstruction, scaled_to: np.ndarray, caption: str) -> None:
        mesh = result.mesh
        self._grid = pixel_grid(mesh, _SIDE)
        self._mask = Image.fromarray(self._grid.inside)
        # Pixels are averaged over about one triangle, whose corners would look like spikes.
        self._blur = ImageFilter.BoxBlur(float(np.sqrt(self._grid.in_pixels.areas.mean() / 2)))
        self._per_cover = np.float32(255) / self._blurred(np.uint8(255) * self._grid.inside).clip(1)
        self._scale = self._scale_of(scaled_to)

        sketch = Sketch(*_SIZE)
        view = View(result.body, _CORNER, _SIDE)
        view.draw_body(sketch)
        if result.breathing:
            _name_sides(sketch, view)
            self._draw_ventilation_bar(sketch, scaled_to.max())
        else:
            if result.body.wall:
                view.draw_axes(sketch)
            self._draw_plain_bar(sketch)
        sketch.text((_SIZE[0] / 2, _SIZE[1] - 8), caption, 14, "md")
        self._overlay = sketch.picture()
        self._background = on_white(self._overlay)

    def __call__(self, image: np.ndarray, title: str) -> Image.Image:
        picture = self._background.copy()
        if np.isnan(image).any():
            picture.paste(_UNUSABLE_COLOUR, _CORNER, self._mask)
        else:
            sums = self._blurred(np.append(self._shades(image), np.uint8(0))[self._grid.at_centres])
            pixels = Image.fromarray((sums * self._per_cover).round().clip(0, 2 * _SHADES).astype(np.uint8))
            pixels.putpalette(self.palette.tobytes())
            picture.paste(pixels.convert("RGB"), _CORNER, self._mask)
        picture.paste(self._overlay, mask=self._overlay)
        write_on(picture, _TITLE, title, 17)
        return picture

    def _scale_of(self, images: np.ndarray) -> tuple[float, float, float]:
        """The values at the bottom, the middle and the top of the palette."""
        # The reference is white. Each side has its own span, since resistors end at 0 and conductors do not end.
        above = max(images.max() - 1, _LEAST_SPAN)
        below = max(1 - images.min(), _LEAST_SPAN)
        return 1 - max(below, min(above, 1)), 1, max(1 + above, 1 / max(1 - below, 0.25))

    def _blurred(self, pixels: np.ndarray) -> np.ndarray:
        return np.asarray(Image.fromarray(pixels).filter(self._blur))

    def _draw_plain_bar(self, sketch: Sketch) -> None:
        left, top, width, height = _BAR
        _draw_bar(sketch, self.palette, self.label)
        for share in np.linspace(0, 1, 5):
            y = top + height * (1 - share)
            sketch.line([(left + width, y), (left + width + 4, y)])
            sketch.text((left + width + 8, y), f"{np.interp(share, (0, 0.5, 1), self._scale):.3g}", 13, "lm")

    def _draw_ventilation_bar(self, sketch: Sketch, highest: float) -> None:
        """It has only as much red as the images do."""
        left, top, _, height = _BAR
        conductivities = np.linspace(max(highest, 1), self._scale[0], len(_PALETTE))
        _draw_bar(sketch, _PALETTE[self._shades(conductivities)], "fall of\nconductivity,\nin %")
        sketch.y_axis(
            (100 * (1 - conductivities[0]), 100 * (1 - conductivities[-1])), (top + height, top), left
        )

    def _shades(self, conductivities: np.ndarray) -> np.ndarray:
        return np.interp(conductivities, self._scale, (0, _SHADES, 2 * _SHADES)).round().astype(np.uint8)


class _UncertaintyPainter(_Painter):
    palette = _DOUBT_PALETTE
    label = "standard\ndeviation of the\nconductivity"

    def _scale_of(self, images: np.ndarray) -> tuple[float, float, float]:
        highest = max(images.max(), _LEAST_SPAN)
        return 0, highest / 2, highest


def _draw_bar(sketch: Sketch, colours: np.ndarray, label: str) -> None:
    """The colours run from its bottom to its top."""
    left, top, width, height = _BAR
    for y, colour in zip(np.linspace(top + height, top, len(colours)), colours.tolist(), strict=True):
        sketch.line([(left, y), (left + width, y)], tuple(colour), 2.5)
    sketch.text((left + width / 2, top - 16), label, 13, "md")


def _name_sides(sketch: Sketch, view: View) -> None:
    (left, bottom), (right, top) = view(np.array([-view.reach, view.reach]))
    x, y = (left + right) / 2, (top + bottom) / 2
    for place, word in [
        ((x, top - 42), "front"),
        ((x, bottom + 42), "back"),
        ((left - 52, y), "right"),
        ((right + 42, y), "left"),
    ]:
        sketch.text(place, word, colour=GREY)


def _title(result: Reconstruction, index: int) -> str:
    if len(result.conductivity) == 1 and result.first == 1:
        return result.method
    time = f" at {result.times[index]:.2f} s" if result.rate else ""
    return f"{result.method}, frame {result.first + index}{time}"
