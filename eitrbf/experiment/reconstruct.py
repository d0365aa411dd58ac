"""Images of a real tank."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from eitrbf.datasets.settings import TankData, data_settings
from eitrbf.datasets.tank import Tank, noise_level
from eitrbf.experiment.tank_models import Recipe, fitted_model, frames_for_model, tank_images
from eitrbf.metrics.quality import Quality
from eitrbf.physics.mesh import Mesh
from eitrbf.readers.change import compare
from eitrbf.readers.frames import Frames
from eitrbf.saved.model import SavedModel
from eitrbf.threads import row_blocks

_NOTABLE_GAIN = 0.03
_FRAMES_AT_A_TIME = 2000


@dataclass(frozen=True, eq=False)
class Reconstruction:
    mesh: Mesh  # In tank radii, x right and y up, with electrode 1 at the top.
    conductivity: np.ndarray  # (n, E), relative to the reference
    electrodes: np.ndarray  # (L, 2): the middle of each
    method: str
    quality: Quality
    notes: tuple[str, ...]
    first: int  # The number that the first frame has in its file.

    def summary(self) -> str:
        """What was read, what was assumed and how good the images are."""
        return "\n".join([*self.notes, *self.quality.lines()])

    def save(self, file: Path | str | BinaryIO) -> None:
        change = self.quality.change
        arrays: dict[str, Any] = {
            "nodes": self.mesh.nodes,
            "triangles": self.mesh.triangles,
            "conductivity": self.conductivity,
            "electrodes": self.electrodes,
            "misfit": self.quality.misfit,
            "gain": self.quality.gain,
            "noise": change.noise,
            "reciprocity": change.reciprocity[1:],
            "dead": ~change.alive,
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
    images = np.empty((len(frames), len(model.mesh.triangles)), np.float32)
    changes = tank.filled(change)
    for rows in row_blocks(len(images), _FRAMES_AT_A_TIME):
        images[rows] = tank_images(model, changes[rows], ~change.alive[rows])

    name = "saved model" if isinstance(method, SavedModel) else method.name
    guess = "" if width else " (a guess: see --electrode-width)"
    notes += change.notes
    notes.append(f"Method: {name}, for {data.electrodes} electrodes {data.width:.3g}° wide{guess}")
    angles = 2 * np.pi * np.arange(data.electrodes) / data.electrodes
    electrodes = np.column_stack([np.sin(angles), np.cos(angles)])
    quality = Quality.of(change, images, model.mesh, tank.geometry)
    result = Reconstruction(model.mesh, images, electrodes, name, quality, tuple(notes), frames.first)
    from_files = frames.clockwise and reference.clockwise
    return _oriented(_with_gain(result, same_gain), from_files if clockwise is None else clockwise)


def _described(role: str, frames: Frames) -> str:
    notes = list(frames.notes)
    if np.iscomplexobj(frames.voltages):
        notes.append("complex, so the part in phase is used")
    return f"{role}: {len(frames)} from {frames.source} ({'; '.join(notes)})"


def _with_gain(result: Reconstruction, same_gain: bool) -> Reconstruction:
    gain = result.quality.gain
    if same_gain:
        return replace(result, conductivity=result.conductivity / gain[:, None])
    furthest = gain[np.abs(np.log(gain)).argmax()]
    if abs(furthest - 1) < _NOTABLE_GAIN:
        return result
    note = (
        f"Objects aside, a frame is {furthest:.3g} times the reference. That was taken for gain or unit and "
        "removed; --same-gain counts it as a change of the water"
    )
    return replace(result, notes=(*result.notes, note))


def _oriented(result: Reconstruction, clockwise: bool) -> Reconstruction:
    direction = "clockwise" if clockwise else "counter-clockwise"
    note = f"Electrode 1 is at the top, and the numbers run {direction}"
    mirror = np.array([1 if clockwise else -1, 1])
    mesh = Mesh(result.mesh.nodes * mirror, result.mesh.triangles[:, :: mirror[0]])
    return replace(result, mesh=mesh, electrodes=result.electrodes * mirror, notes=(*result.notes, note))
