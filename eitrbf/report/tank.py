"""Pictures of a reconstruction of a real tank."""

import textwrap
from typing import BinaryIO

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import TwoSlopeNorm
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Circle
from PIL import Image
from scipy import ndimage

from eitrbf.arrays import evenly
from eitrbf.experiment.reconstruct import Reconstruction
from eitrbf.metrics.verdict import ACCEPTED
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.pixels import to_pixels

_PIXELS = 360
MOST_ANIMATED_FRAMES = 200
_UNUSABLE_COLOUR = (170, 170, 170, 255)
_LEAST_SPAN = 0.05  # Keeps an empty tank white, where a full scale would paint its noise.


def save_image(result: Reconstruction, file: BinaryIO) -> None:
    """A PNG of the frame that changed most, with its verdict."""
    index = result.quality.most_changed
    figure, image = _tank_figure(result, result.conductivity[index, None])
    image.axes.set_title(_title(result, index), fontsize=10, y=1.0)
    caption = textwrap.fill(f"Quality: {result.quality.verdict}", 70)
    figure.text(0.5, 0.05, caption, ha="center", va="center", fontsize=9)
    figure.savefig(file, format="png", dpi=150)


def save_animation(result: Reconstruction, file: BinaryIO) -> None:
    """A GIF of evenly spaced frames and the one that changed most, on one colour scale."""
    quality = result.quality
    shown = np.union1d(evenly(len(result.conductivity), MOST_ANIMATED_FRAMES - 1), quality.most_changed)
    # A spoilt frame must not make all the others pale.
    is_sound = np.isin(quality.words[shown], ACCEPTED) | (
        quality.words[shown] == quality.words[quality.most_changed]
    )
    figure, image = _tank_figure(result, result.conductivity[shown[is_sound]])
    axes = image.axes
    canvas = FigureCanvasAgg(figure)
    # Matplotlib takes 20 ms to draw an image, so the disc's pixels are set here and the rest is drawn once.
    axes.set_title("", fontsize=10, y=1.0)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)
    box = image.get_window_extent()
    side = round(box.width)
    corner = round(figure.bbox.height - box.y1), round(box.x0)
    pictures: list[Image.Image] = []
    for index in [quality.most_changed, *shown]:  # The first only gives the palette.
        canvas.restore_region(background)
        axes.title.set_text(f"{_title(result, index)}: {quality.words[index]}")
        axes.draw_artist(axes.title)
        pixels = np.asarray(canvas.buffer_rgba())
        values = _pixels(np.nan_to_num(result.conductivity[index]), result.mesh, side)
        inside = np.isfinite(values)
        colours = (
            image.to_rgba(values[inside], bytes=True) if quality.change.usable[index] else _UNUSABLE_COLOUR
        )
        pixels[corner[0] : corner[0] + side, corner[1] : corner[1] + side][inside] = colours
        picture = Image.fromarray(pixels).convert("RGB")
        pictures.append(picture.quantize(palette=pictures[0] if pictures else None, dither=Image.Dither.NONE))
    duration = int(np.clip(5000 / len(shown), 60, 700))
    pictures[1].save(
        file, "GIF", save_all=True, append_images=pictures[2:], duration=duration, loop=0, optimize=False
    )


def _tank_figure(result: Reconstruction, scaled_to: np.ndarray) -> tuple[Figure, AxesImage]:
    """It shows the first of the images (k, E), on a scale that holds them all."""
    figure = Figure(figsize=(5.4, 5.0), dpi=90)
    axes = figure.add_axes(
        (0.01, 0.11, 0.78, 0.82), xlim=(-1.17, 1.17), ylim=(-1.17, 1.17), autoscale_on=False
    )
    axes.set_axis_off()
    # Water is white. Each side has its own span, since resistors end at 0 and conductors do not end.
    above = max(scaled_to.max() - 1, _LEAST_SPAN)
    below = max(1 - scaled_to.min(), _LEAST_SPAN)
    top = max(1 + above, 1 / max(1 - below, 0.25))
    bottom = 1 - max(below, min(above, 1))
    pixels = _pixels(scaled_to[0], result.mesh, _PIXELS)
    scale = TwoSlopeNorm(1, bottom, top)
    image = axes.imshow(pixels, "RdBu_r", scale, extent=(-1, 1, -1, 1), interpolation="nearest")
    axes.add_patch(Circle((0, 0), 1.008, fill=False, edgecolor="0.4"))
    axes.plot(*(1.03 * result.electrodes.T), "o", color="0.25", markersize=3.5)
    for number, (x, y) in enumerate(1.11 * result.electrodes, 1):
        axes.text(x, y, str(number), ha="center", va="center", fontsize=7)
    bar = figure.colorbar(image, figure.add_axes((0.82, 0.2, 0.03, 0.64)), format="%.3g")
    bar.set_ticks([*np.linspace(bottom, 1, 3), *np.linspace(1, top, 3)[1:]])
    bar.ax.tick_params(labelsize=8)
    bar.set_label("conductivity relative to the reference", fontsize=9)
    return figure, image


def _pixels(image: np.ndarray, mesh: Mesh, side: int) -> np.ndarray:
    """(side, side), NaN outside. They are averaged over about one triangle, whose corners would look like spikes."""
    pixels = to_pixels(image - 1, mesh, side, np.nan)
    inside = np.isfinite(pixels)
    width = round(side / 2 * np.sqrt(2 * mesh.areas.mean())) | 1
    sums, cover = ndimage.uniform_filter(
        np.array([np.where(inside, pixels, 0), inside], np.float32), (1, width, width)
    )
    return 1 + sums / np.where(inside, cover, np.nan)


def _title(result: Reconstruction, index: int) -> str:
    if len(result.conductivity) == 1 and result.first == 1:
        return result.method
    time = f" at {result.times[index]:.2f} s" if result.rate else ""
    return f"{result.method}, frame {result.first + index}{time}"
