"""Conductivity images, alone and in grids."""

import io
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image

from eitrbf.arrays import real_array
from eitrbf.errors import InputError
from eitrbf.experiment.examples import Gallery
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.pixels import to_pixels

_DPI = 100
_PRINTED_PIXELS = 160  # Across one body.
_SCREEN_PIXELS = 94  # With its gaps, that fills a cell.
_SHADES = 240  # Of the 256 colours in a palette. The rest are for text.
_WHITE = 255  # Its place there.
_UNSEEN_EXCESS = 0.001  # Of the colour scale. Images that pass its ends by more get arrows on the bar.


def _colours(limits: tuple[float, float]) -> str:
    return "coolwarm" if limits[0] < 0 else "viridis"


def plot_image(
    image: ArrayLike,
    mesh: Mesh,
    ax: Axes | None = None,
    *,
    limits: tuple[float, float] | None = None,
    title: str = "",
    label: str = "",
) -> Axes:
    """Draw an image (E,) with a colour bar that has this `label`, on `ax` or in a new pyplot figure.

    Without `limits`, the scale spans the image, and is even about zero if that has negative values.
    """
    values = real_array(image, "image")
    if values.shape != (len(mesh.triangles),):
        raise InputError(f"image must have shape ({len(mesh.triangles)},), not {values.shape}")
    if limits is None:
        finite = values[np.isfinite(values)]
        low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
        limits = (low, high) if low >= 0 else (-max(-low, high), max(-low, high))
    if ax is None:
        import matplotlib.pyplot as plt  # It chooses a backend, which the commands never need.

        _, ax = plt.subplots()
    x, y = mesh.nodes.T
    painted = ax.tripcolor(
        x, y, mesh.triangles, facecolors=values, cmap=_colours(limits), norm=Normalize(*limits)
    )
    ax.figure.colorbar(painted, ax=ax, label=label)
    ax.set(title=title, aspect="equal")
    ax.set_axis_off()
    return ax


def draw_gallery(gallery: Gallery) -> Figure:
    """One mosaic on one pair of axes, which draws many times faster than a grid of axes."""
    mosaic = _mosaic(gallery, _PRINTED_PIXELS)
    return _figure(_layout(gallery, mosaic), mosaic)


def gallery_png(gallery: Gallery) -> bytes:
    """As `draw_gallery`, for a screen. The labels and colour bar, which most runs share, are drawn once.

    It has a palette, since three colour channels take four times as long to pack, here and again in MLflow.
    """
    mosaic = _mosaic(gallery, _SCREEN_PIXELS)
    labels, corner = _labels_image(_layout(gallery, mosaic))
    low, high = gallery.limits
    shades = np.floor((mosaic - low) / ((high - low) or 1) * _SHADES).clip(0, _SHADES - 1)
    painted = Image.fromarray(np.nan_to_num(shades, nan=_WHITE).astype(np.uint8))
    size = _DPI * len(next(iter(gallery.rows.values()))), _DPI * len(gallery.rows)
    picture = labels.copy()
    picture.paste(painted.resize(size, Image.Resampling.NEAREST), corner)
    picture.save(file := io.BytesIO(), "png", compress_level=1)
    return file.getvalue()


class _Layout(NamedTuple):
    """All of a gallery but its images."""

    rows: tuple[str, ...]
    columns: tuple[str, ...]  # Their labels, if they have any.
    column_count: int
    title: str
    unit: str
    limits: tuple[float, float]
    is_clipped: bool


def _layout(gallery: Gallery, mosaic: np.ndarray) -> _Layout:
    low, high = gallery.limits
    slack = _UNSEEN_EXCESS * (high - low)
    is_clipped = bool(np.nanmin(mosaic) < low - slack or np.nanmax(mosaic) > high + slack)
    count = len(next(iter(gallery.rows.values())))
    return _Layout(
        tuple(gallery.rows),
        tuple(gallery.columns),
        count,
        gallery.title,
        gallery.unit,
        gallery.limits,
        is_clipped,
    )


def _mosaic(gallery: Gallery, pixels: int) -> np.ndarray:
    """With NaN round and between the bodies."""
    cells = np.stack(
        [
            to_pixels(row, gallery.mesh, pixels, np.nan) if row.ndim == 2 else row
            for row in gallery.rows.values()
        ]
    )
    gap = max(1, round(cells.shape[2] / 32))
    cells = np.pad(cells.astype(np.float32), [(0, 0), (0, 0), (gap, gap), (gap, gap)], constant_values=np.nan)
    rows, columns, height, width = cells.shape
    return cells.transpose(0, 2, 1, 3).reshape(rows * height, columns * width)


@lru_cache(maxsize=32)
def _labels_image(layout: _Layout) -> tuple[Image.Image, tuple[int, int]]:
    """With the pixel at which the mosaic's top left corner belongs."""
    figure = _figure(layout, np.full((1, 1), np.nan))
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    box = figure.axes[0].get_window_extent()
    in_palette = image.quantize(palette=_palette(_colours(layout.limits)), dither=Image.Dither.NONE)
    return in_palette, (round(box.x0), image.height - round(box.y1))


def _palette(colours: str) -> Image.Image:
    """The shades of that colour map, and then greys from black to white."""
    shades = colormaps[colours]((np.arange(_SHADES) + 0.5) / _SHADES, bytes=True)[:, :3]
    greys = np.linspace(0, 255, _WHITE + 1 - _SHADES).astype(np.uint8).repeat(3)
    palette = Image.new("P", (1, 1))
    palette.putpalette(shades.tobytes() + greys.tobytes())
    return palette


def _figure(layout: _Layout, mosaic: np.ndarray) -> Figure:
    rows = len(layout.rows)
    columns = layout.column_count
    # Margins in inches, set by hand because a layout engine draws everything twice.
    longest = max(len(line) for label in layout.rows for line in label.split("\n"))
    left = 0.2 + 0.075 * longest
    right = 1.05
    bottom = 0.1
    top = 0.1 + (0.3 if layout.title else 0) + (0.2 if layout.columns else 0)
    grid = np.array([columns, rows])  # A cell is an inch wide.
    size = np.maximum(grid + np.array([left + right, bottom + top]), [0.085 * len(layout.title), 0])
    figure = Figure(figsize=tuple(size), dpi=_DPI)
    axes = figure.add_axes((left / size[0], bottom / size[1], *(grid / size)))
    image = axes.imshow(
        mosaic,
        _colours(layout.limits),
        Normalize(*layout.limits),
        extent=(0, columns, rows, 0),
        interpolation="none",
        interpolation_stage="data",
    )
    axes.set_axis_off()
    text: dict = {"fontsize": 9, "parse_math": False}
    for row, label in enumerate(layout.rows):
        axes.text(-0.05, row + 0.5, label, ha="right", va="center", **text)
    for column, label in enumerate(layout.columns):
        axes.text(column + 0.5, -0.02, label, ha="center", va="bottom", **text)
    figure.text(0.5, 1 - 0.1 / size[1], layout.title, ha="center", va="top", fontsize=10, parse_math=False)
    bar_height = min(grid[1], 3.0) - 0.15
    place = np.array([left + grid[0] + 0.12, bottom + grid[1] - bar_height - 0.075, 0.13, bar_height])
    bar_axes = figure.add_axes(tuple(place / np.tile(size, 2)))
    bar = figure.colorbar(image, bar_axes, extend="both" if layout.is_clipped else "neither")
    bar.ax.tick_params(labelsize=8)
    bar.set_label(layout.unit, fontsize=8)
    return figure
