"""Grids of conductivity images."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from PIL import Image

from eitrbf.experiment.examples import Gallery
from eitrbf.physics.pixels import to_pixels

_CELL_INCHES = 1.0


def draw_gallery(gallery: Gallery, pixels: int = 160) -> Figure:
    """One mosaic on one pair of axes, which draws many times faster than a grid of axes."""
    cells = np.stack(
        [
            to_pixels(row, gallery.mesh, pixels, np.nan) if row.ndim == 2 else row
            for row in gallery.rows.values()
        ]
    )
    gap = max(1, cells.shape[2] // 32)
    cells = np.pad(cells.astype(np.float32), [(0, 0), (0, 0), (gap, gap), (gap, gap)], constant_values=np.nan)
    rows, columns, height, width = cells.shape
    mosaic = cells.transpose(0, 2, 1, 3).reshape(rows * height, columns * width)

    # Margins in inches, set by hand because a layout engine draws everything twice.
    longest = max(len(line) for label in gallery.rows for line in label.split("\n"))
    left = 0.2 + 0.075 * longest
    right = 1.05
    bottom = 0.1
    top = 0.6 if gallery.columns else 0.4
    grid = np.array([columns, rows]) * _CELL_INCHES
    size = np.maximum(grid + np.array([left + right, bottom + top]), [0.085 * len(gallery.title), 0])
    figure = Figure(figsize=tuple(size), dpi=100)
    axes = figure.add_axes((left / size[0], bottom / size[1], *(grid / size)))
    colours = "coolwarm" if gallery.limits[0] < 0 else "viridis"
    image = axes.imshow(
        mosaic,
        colours,
        Normalize(*gallery.limits),
        extent=(0, columns, rows, 0),
        interpolation="none",
        interpolation_stage="data",
    )
    axes.set_axis_off()
    text: dict = {"fontsize": 9, "parse_math": False}
    for row, label in enumerate(gallery.rows):
        axes.text(-0.05, row + 0.5, label, ha="right", va="center", **text)
    for column, label in enumerate(gallery.columns):
        axes.text(column + 0.5, -0.02, label, ha="center", va="bottom", **text)
    figure.text(0.5, 1 - 0.1 / size[1], gallery.title, ha="center", va="top", fontsize=10, parse_math=False)
    bar_height = min(grid[1], 3.0) - 0.15
    place = np.array([left + grid[0] + 0.12, bottom + (grid[1] - bar_height) / 2, 0.13, bar_height])
    clipped = np.nanmax(np.abs(np.asarray(image.norm(mosaic)) - 0.5)) > 0.501
    bar_axes = figure.add_axes(tuple(place / np.tile(size, 2)))
    bar = figure.colorbar(image, bar_axes, extend="both" if clipped else "neither")
    bar.ax.tick_params(labelsize=8)
    bar.set_label(gallery.unit, fontsize=8)
    return figure


def gallery_image(gallery: Gallery) -> Image.Image:
    canvas = FigureCanvasAgg(draw_gallery(gallery, pixels=94))
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
