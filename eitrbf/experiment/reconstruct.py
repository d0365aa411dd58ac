"""Images of a real tank."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from eitrbf.datasets.settings import TankData, data_settings
from eitrbf.datasets.tank import Tank, noise_level, whole_frames
from eitrbf.experiment.summary import quality_lines
from eitrbf.experiment.tank_models import Recipe, fitted_model, frames_for_model, tank_images
from eitrbf.instruments.response import Response
from eitrbf.metrics.quality import Figures
from eitrbf.metrics.verdict import Quality
from eitrbf.physics.ideal_disc import electrode_places
from eitrbf.physics.mesh import Mesh
from eitrbf.progress import progress
from eitrbf.readers.change import Change, compare
from eitrbf.readers.frames import FRAMES_AT_A_TIME, Frames
from eitrbf.saved.model import SavedModel
from eitrbf.threads import row_blocks

_NOTABLE_GAIN = 0.03
# Shapes take a hundred times as long as the network. By default, a longer series gets them for only so many
# frames: those that the network explains worst, if it leaves more than this misfit.
MOST_SHAPE_FITS = 500
_BAD_MISFIT = 0.2


@dataclass(frozen=True, eq=False)
class Reconstruction:
    mesh: Mesh  # In tank radii, x right and y up, with electrode 1 at the top.
    conductivity: np.ndarray  # (n, E), relative to the reference. NaN in a frame that is unusable.
    electrodes: np.ndarray  # (L, 2): the middle of each
    method: str
    quality: Quality
    notes: tuple[str, ...]
    first: int  # The number that the first frame has in its file.
    rate: float | None  # Frames a second, if known.

    def summary(self) -> str:
        """What was read, what was assumed and how good the images are."""
        return "\n".join([*self.notes, *quality_lines(self.quality, self.first)])

    @property
    def times(self) -> np.ndarray:
        """(n,): the seconds since the file's first frame. NaN if the frame rate is not known."""
        return (self.first - 1 + np.arange(len(self.conductivity))) / (self.rate or np.nan)

    def save(self, file: Path | str | BinaryIO) -> None:
        change = self.quality.change
        figures = self.quality.figures
        of_frames = {
            "misfit": figures.misfit,
            "gain": figures.gain,
            "noise": change.noise,
            "reciprocity": change.reciprocity,
        }
        arrays: dict[str, Any] = {
            "nodes": self.mesh.nodes,
            "triangles": self.mesh.triangles,
            "conductivity": self.conductivity,
            "electrodes": self.electrodes,
            "quality": self.quality.words,
            "time": self.times,
            "dead": ~change.alive,
            **{name: np.where(change.usable, values, np.nan) for name, values in of_frames.items()},
        }
        np.savez(file, **arrays)


def image_tank(
    frames: Frames,
    reference: Frames,
    method: Recipe | SavedModel,
    electrode_width: float | None,
    clockwise: bool | None,
    same_gain: bool,
) -> Reconstruction:
    """`eitrbf.reconstruct` explains the options."""
    notes = [_described("Frames", frames), _described("Reference", reference)]
    if isinstance(method, SavedModel):
        frames, reference = (frames_for_model(part, method, electrode_width) for part in (frames, reference))
        electrode_width = method.setup["electrode_width"]
    change = compare(frames, reference)
    widths = (electrode_width, reference.electrode_width, frames.electrode_width)
    width = next((each for each in widths if each is not None), None)
    ring = {"kind": "tank", "electrodes": frames.electrodes, "electrode_width": width}
    sizes = {} if isinstance(method, SavedModel) else method.settings.data.model_dump()
    data: TankData = data_settings(sizes | ring)
    tank = Tank(data, change.protocol)

    model = method if isinstance(method, SavedModel) else fitted_model(method, tank, noise_level(change))
    name = "saved model" if isinstance(method, SavedModel) else method.name
    guess = "" if width else " (a guess: see --electrode-width)"
    notes += change.notes
    notes.append(f"Method: {name}, for {data.electrodes} electrodes {data.width:.3g}° wide{guess}")
    response = Response(tank.geometry.simulator, model.mesh)
    if isinstance(method, Recipe) and method.is_default and len(change) > MOST_SHAPE_FITS:
        images, figures, fitted = _long_series(model, change, response)
        notes.append(
            f"The series is long, so shapes were tried only where the network explains little ({fitted} frames). "
            "--method shape_fit tries them in every frame"
        )
    else:
        images, figures = _images(model, change, response)

    notes += _apply_gain(images, figures.gain, same_gain)
    places = electrode_places(data.electrodes)
    electrodes = np.column_stack([places.real, places.imag])
    quality = Quality(change, figures)
    result = Reconstruction(
        model.mesh, images, electrodes, name, quality, tuple(notes), frames.first, frames.rate
    )
    from_files = frames.clockwise and reference.clockwise
    return _oriented(result, from_files if clockwise is None else clockwise)


def _images(model: SavedModel, change: Change, response: Response) -> tuple[np.ndarray, Figures]:
    images = np.empty((len(change), len(model.mesh.triangles)), np.float32)
    blocks = []
    for rows in progress(row_blocks(len(images), FRAMES_AT_A_TIME), "Imaging"):
        part = change[rows]
        images[rows], contrasts = tank_images(model, whole_frames(part), ~part.alive)
        blocks.append(Figures.of(part, contrasts, response))
    images[~change.usable] = np.nan
    return images, Figures(*map(np.concatenate, zip(*blocks, strict=True)))


def _long_series(model: SavedModel, change: Change, response: Response) -> tuple[np.ndarray, Figures, int]:
    """As `_images` for a shape fit, and the number of frames to which shapes were fitted."""
    images, figures = _images(replace(model, predictor=model.predictor.start), change, response)
    is_bad = (figures.smooth_misfit > _BAD_MISFIT) & (Quality(change, figures).words != "unchanged")
    unexplained = np.where(is_bad, figures.smooth_misfit * figures.significance, 0)
    worst = np.argsort(-unexplained)[: min(MOST_SHAPE_FITS, np.count_nonzero(unexplained))]
    if worst.size:
        images[worst], better = _images(model, change[worst], response)
        for whole, part in zip(figures, better, strict=True):
            whole[worst] = part
    return images, figures, len(worst)


def _described(role: str, frames: Frames) -> str:
    notes = list(frames.notes)
    if frames.rate and len(frames) > 1:
        notes.append(f"{frames.rate:g} a second")
    if np.iscomplexobj(frames.voltages):
        notes.append("complex, so the part in phase is used")
    return f"{role}: {len(frames)} from {frames.source} ({'; '.join(notes)})"


def _apply_gain(images: np.ndarray, gain: np.ndarray, same_gain: bool) -> list[str]:
    """Puts it into the images, or gives a note if it is left out and large."""
    if same_gain:
        images /= gain[:, None]
        return []
    furthest = gain[np.nanargmax(np.abs(np.log(gain)))]
    if abs(furthest - 1) < _NOTABLE_GAIN:
        return []
    return [
        f"Objects aside, a frame is {furthest:.3g} times the reference. That was taken for gain or unit and "
        "removed; --same-gain counts it as a change of the water"
    ]


def _oriented(result: Reconstruction, clockwise: bool) -> Reconstruction:
    direction = "clockwise" if clockwise else "counter-clockwise"
    note = f"Electrode 1 is at the top, and the numbers run {direction}"
    mirror = np.array([1 if clockwise else -1, 1])
    mesh = Mesh(result.mesh.nodes * mirror, result.mesh.triangles[:, :: mirror[0]])
    return replace(result, mesh=mesh, electrodes=result.electrodes * mirror, notes=(*result.notes, note))
