"""Conductivity images, alone and in grids."""

import numpy as np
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

_CELL_INCHES = 1.0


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
    top = 0.1 + (0.3 if gallery.title else 0) + (0.2 if gallery.columns else 0)
    grid = np.array([columns, rows]) * _CELL_INCHES
    size = np.maximum(grid + np.array([left + right, bottom + top]), [0.085 * len(gallery.title), 0])
    figure = Figure(figsize=tuple(size), dpi=100)
    axes = figure.add_axes((left / size[0], bottom / size[1], *(grid / size)))
    image = axes.imshow(
        mosaic,
        _colours(gallery.limits),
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
    place = np.array([left + grid[0] + 0.12, bottom + grid[1] - bar_height - 0.075, 0.13, bar_height])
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
