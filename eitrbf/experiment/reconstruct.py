"""Images of a real tank."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np

from eitrbf.data.cache import Cache
from eitrbf.data.measured.change import compare
from eitrbf.data.measured.files import Source, read_frames
from eitrbf.data.measured.frames import Frames
from eitrbf.data.measured.quality import Quality
from eitrbf.data.measured.settings import TANK_PHANTOMS
from eitrbf.data.settings import Strict
from eitrbf.data.tanks import Tank
from eitrbf.errors import InputError
from eitrbf.models.baselines.inverses import Method
from eitrbf.models.saved import SavedModel
from eitrbf.models.tank.classical import classical_images
from eitrbf.models.tank.training import tank_network
from eitrbf.models.tank.transfer import for_model, transferred_images
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.overlap import transfer_matrix
from eitrbf.validation import validated

_USUAL_COVER = 1 / 3  # The share of the wall under electrodes, where their width is not given.
_NOTABLE_GAIN = 0.03


class _Options(Strict):
    method: Literal["rbf", Method]
    electrode_width: float | None
    clockwise: bool | None
    same_gain: bool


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


def reconstruct(
    frames: Frames | Source,
    reference: Frames | Source,
    *,
    method: Literal["rbf", Method] = "rbf",
    model: SavedModel | None = None,
    electrode_width: float | None = None,
    clockwise: bool | None = None,
    same_gain: bool = False,
    runs_dir: str | Path = "runs",
) -> Reconstruction:
    """Image `frames` against the empty tank. Each is a result of `read_frames`, or anything that it reads.

    method: the tank network, which is trained once and kept in `runs_dir`, or a classical method.
    model: a fitted model from `load_model`, to use instead.
    electrode_width, clockwise: in degrees, and seen from above. None takes what the file tells.
    same_gain: count a factor between frames and reference as a change of the water.
    """
    options = validated(
        _Options, {name: value for name, value in locals().items() if name in _Options.model_fields}
    )
    if model is not None and (not isinstance(model, SavedModel) or method != "rbf"):
        raise InputError("give either a method or a model, and load a model with eitrbf.load_model")
    frames, reference = (
        part if isinstance(part, Frames) else read_frames(part) for part in (frames, reference)
    )
    cache = Cache(Path(runs_dir).expanduser() / "cache")
    result = image_tank(frames, reference, model or options.method, cache, options.electrode_width)
    result = _with_level(result, options.same_gain)
    from_files = frames.clockwise and reference.clockwise
    return _oriented(result, from_files if options.clockwise is None else options.clockwise)


def image_tank(
    frames: Frames,
    reference: Frames,
    method: Literal["rbf", Method] | SavedModel,
    cache: Cache,
    electrode_width: float | None = None,
    phantoms: int = TANK_PHANTOMS,
    seed: int = 0,
) -> Reconstruction:
    """Images relative to the water round the objects, with the electrodes clockwise."""
    notes = [_described("Frames", frames), _described("Reference", reference)]
    if isinstance(method, SavedModel):
        frames, reference = (for_model(part, method, electrode_width) for part in (frames, reference))
        electrode_width = method.setup["electrode_width"]
    change = compare(frames, reference)
    widths = (electrode_width, reference.electrode_width, frames.electrode_width)
    usual = _USUAL_COVER * 360 / frames.electrodes
    tank = Tank(change.protocol, next((width for width in widths if width is not None), usual))

    mesh, name = tank.mesh, method if isinstance(method, str) else "saved model"
    if isinstance(method, SavedModel):
        mesh, images = method.mesh, transferred_images(method, change)
    elif method == "rbf":
        images = tank_network(tank, phantoms, seed, cache).predict(change.values, change.alive, change.noise)
    else:
        images = classical_images(method, tank, change, seed, cache)
    simulated = tank.change(images if mesh is tank.mesh else images @ transfer_matrix(mesh, tank.mesh).T)

    guess = "" if any(widths) else " (a guess: see --electrode-width)"
    notes += [
        *change.notes,
        f"Method: {name}, for {tank.electrodes} electrodes {tank.electrode_width:.3g}° wide{guess}",
    ]
    angles = np.radians(tank.pitch * np.arange(tank.electrodes))
    electrodes = np.column_stack([np.sin(angles), np.cos(angles)])
    return Reconstruction(
        mesh, images, electrodes, name, Quality.of(change, *simulated), tuple(notes), frames.first
    )


def _described(role: str, frames: Frames) -> str:
    notes = frames.notes + ("complex, so the part in phase is used",) * np.iscomplexobj(frames.voltages)
    return f"{role}: {len(frames)} from {frames.source} ({'; '.join(notes)})"


def _with_level(result: Reconstruction, same_gain: bool) -> Reconstruction:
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
    note = (
        f"Electrode 1 is at the top, and the numbers run {'clockwise' if clockwise else 'counter-clockwise'}"
    )
    mirror = np.array([1 if clockwise else -1, 1])
    mesh = Mesh(result.mesh.nodes * mirror, result.mesh.triangles[:, :: mirror[0]])
    return replace(result, mesh=mesh, electrodes=result.electrodes * mirror, notes=(*result.notes, note))
