"""Images of a real tank."""

import io
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from eitrbf.cache import Cache
from eitrbf.datasets.settings import TankData, data_settings
from eitrbf.datasets.tank import Tank, noise_level
from eitrbf.errors import InputError
from eitrbf.experiment.job import plan_job, targets_of
from eitrbf.experiment.settings import Settings
from eitrbf.instruments.tank import carried_over, tank_instrument
from eitrbf.metrics.quality import Quality
from eitrbf.phantoms.contrast import CONDUCTIVITY_LIMITS, conductivity
from eitrbf.physics.mesh import Mesh
from eitrbf.readers.change import compare
from eitrbf.readers.frames import Frames
from eitrbf.saved.model import SavedModel, load
from eitrbf.sources import source_fingerprint
from eitrbf.threads import row_blocks

_NOTABLE_GAIN = 0.03
_FRAMES_AT_A_TIME = 2000


@dataclass(frozen=True)
class Recipe:
    """A method that is yet to be fitted on simulated tanks."""

    name: str
    settings: Settings
    build: Callable[[dict[str, Any]], Any]  # From `_target_` and its arguments to a model.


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
        frames, reference = (_for_model(part, method, electrode_width) for part in (frames, reference))
        electrode_width = method.setup["electrode_width"]
    change = compare(frames, reference)
    widths = [
        each
        for each in (electrode_width, reference.electrode_width, frames.electrode_width)
        if each is not None
    ]
    ring = {"kind": "tank", "electrodes": frames.electrodes, "electrode_width": widths[0] if widths else None}
    sizes = {} if isinstance(method, SavedModel) else method.settings.data.model_dump()
    data: TankData = data_settings(sizes | ring)
    tank = Tank(data, change.protocol)

    model = method if isinstance(method, SavedModel) else _fitted(method, tank, noise_level(change))
    images = np.empty((len(frames), len(model.mesh.triangles)), np.float32)
    changes = tank.filled(change)
    for rows in row_blocks(len(images), _FRAMES_AT_A_TIME):
        images[rows] = _conductivity(model, changes[rows], ~change.alive[rows])

    name = "saved model" if isinstance(method, SavedModel) else method.name
    guess = "" if widths else " (a guess: see --electrode-width)"
    notes += [
        *change.notes,
        f"Method: {name}, for {data.electrodes} electrodes {data.width:.3g}° wide{guess}",
    ]
    angles = 2 * np.pi * np.arange(data.electrodes) / data.electrodes
    electrodes = np.column_stack([np.sin(angles), np.cos(angles)])
    quality = Quality.of(change, images, model.mesh, tank.geometry)
    result = Reconstruction(model.mesh, images, electrodes, name, quality, tuple(notes), frames.first)
    from_files = frames.clockwise and reference.clockwise
    return _oriented(_with_gain(result, same_gain), from_files if clockwise is None else clockwise)


def _fitted(recipe: Recipe, tank: Tank, noise: float) -> SavedModel:
    """From the cache, or fitted now and kept there. A method that reads the noise serves every level."""
    settings = recipe.settings.model_copy(update={"data": tank.data, "test_noise": (noise,)})
    cache = Cache(Path(settings.runs_dir).expanduser() / "cache")
    shaping = settings.model_dump(include={"model", "seed", "noise", "normalize"})
    key = [tank.key, tank.data.train, shaping, source_fingerprint(targets_of(settings.model))]
    for level in (None, noise):
        if arrays := cache.read("fit", [key, level]):
            with suppress(InputError):  # It would run code that was not asked for.
                return load(io.BytesIO(arrays["file"].tobytes()))

    from eitrbf.experiment.evaluate import fit  # With scikit-learn, which takes a second to import.

    job = plan_job(settings, recipe.name, {})
    print(f"Fitting {recipe.name} to simulated tanks like this one.", file=sys.stderr)
    model, _ = fit(recipe.build(job.model), tank.dataset(settings, cache))
    level = None if job.method and job.method.reads_noise else noise
    try:
        model.save(file := io.BytesIO())
        cache.arrays("fit", [key, level], lambda: [{"file": np.frombuffer(file.getvalue(), np.uint8)}])
    except InputError as error:
        print(f"note: the next call must fit it again, since {error}", file=sys.stderr)
    return model


def _for_model(frames: Frames, model: SavedModel, electrode_width: float | None) -> Frames:
    """The frames in the model's protocol. A model of another geometry or protocol is refused."""
    setup = model.setup
    advice = "Use --method in place of --model to fit one for this tank"
    if not setup or model.protocol is None:
        raise InputError(
            f"the model was fitted on data=file or data=ktc2023, and takes only their frames. {advice}"
        )
    if setup["outline"] != "disc":
        raise InputError(f"the model is for a {setup['outline']}, not for a circular tank. {advice}")
    matched = frames.within(model.protocol)
    if matched is None:
        raise InputError(
            f"the model is for {setup['electrodes']} electrodes with drive skip {setup['drive_skip']} and "
            f"sense skip {setup['sense_skip']}, but {frames.source} has another protocol. {advice}"
        )
    if electrode_width is not None and not abs(electrode_width / setup["electrode_width"] - 1) < 0.05:
        raise InputError(
            f"the model is for electrodes {setup['electrode_width']:g}° wide, not {electrode_width:g}°. {advice}"
        )
    return matched


def _conductivity(model: SavedModel, changes: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """(n, E), relative to the water: what the model sees when its own empty tank changes as the real one did."""
    voltages = carried_over(changes, model.reference)
    if model.quantity == "contrast":
        return conductivity(
            model.predict(tank_instrument(model.reference, model.normalize).scaling(voltages), missing)
        )
    # A model of absolute frames has never met an empty tank, so what it sees there is taken off.
    images = model.predict(np.vstack([model.reference, voltages]))
    if model.normalize:  # The scale is lost, but most of an image is water.
        images = images / np.median(np.abs(images), axis=1, keepdims=True)
    differences = images[1:] - images[0]
    # The ringing round a strong conductor can pass zero. Cutting it off there would paint wide insulators.
    depth = np.maximum(-differences.min(axis=1, keepdims=True) / (1 - CONDUCTIVITY_LIMITS[0]), 1)
    return 1 + np.where(differences < 0, differences / depth, differences)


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
    note = (
        f"Electrode 1 is at the top, and the numbers run {'clockwise' if clockwise else 'counter-clockwise'}"
    )
    mirror = np.array([1 if clockwise else -1, 1])
    mesh = Mesh(result.mesh.nodes * mirror, result.mesh.triangles[:, :: mirror[0]])
    return replace(result, mesh=mesh, electrodes=result.electrodes * mirror, notes=(*result.notes, note))
