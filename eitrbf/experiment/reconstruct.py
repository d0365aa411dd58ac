"""From measured frames to images: of a tank, or of a chest."""

from dataclasses import replace
from typing import Any

import numpy as np

from eitrbf.datasets.chest import Chest
from eitrbf.datasets.realistic import Simulations, noise_level, whole_frames
from eitrbf.datasets.settings import data_settings, paper_data
from eitrbf.datasets.tank import Tank
from eitrbf.errors import InputError
from eitrbf.experiment.breathing import image_breaths
from eitrbf.experiment.imaging import Series, image_series
from eitrbf.experiment.imaging_models import (
    Recipe,
    fitted_model,
    frames_for_model,
    model_images,
    model_sensor,
)
from eitrbf.experiment.reconstruction import Reconstruction
from eitrbf.instruments.response import Response
from eitrbf.metrics.verdict import Contents, Quality
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.sensor import Sensor
from eitrbf.readers.change import Change, compare
from eitrbf.readers.frames import Frames
from eitrbf.readers.recording import Recording, looks_like_a_chest
from eitrbf.saved.model import SavedModel

_NOTABLE_GAIN = 0.03
# Shapes take a thousand times as long as the network. By default, a longer series gets them for only so many
# frames: those that the network explains worst, if it leaves more than this misfit.
MOST_SHAPE_FITS = 200
_BAD_MISFIT = 0.2
_CHEST_ADVICE = (
    "This looks like a chest, but was imaged as a tank. Pass --data chest to see its lungs, or --outline if it is "
    "another body."
)
_FOR_RESEARCH = "This is for research, not for diagnosis or treatment."


def image_frames(
    frames: Frames,
    reference: Frames,
    method: Recipe | SavedModel,
    electrode_width: float | None,
    clockwise: bool | None,
    same_gain: bool,
) -> Reconstruction:
    """`eitrbf.reconstruct` explains the options."""
    if isinstance(method, SavedModel):
        frames, reference = (frames_for_model(part, method, electrode_width) for part in (frames, reference))
    stated = model_sensor(method) if isinstance(method, SavedModel) else method.sensor
    source, is_clockwise = _simulations(frames, reference, method, stated, electrode_width, clockwise)
    frames, reference = (replace(part, body=source.response.usual.body) for part in (frames, reference))
    if isinstance(source, Chest):
        if same_gain:
            raise InputError(
                "--same-gain is for tanks: an overall factor is always taken out of a chest's frames"
            )
        recording = Recording.of(frames, reference)
        reference = recording.reference
        change = recording.change
    else:
        change = compare(frames, reference)

    if isinstance(method, SavedModel):
        model = method
        name = "saved model"
    else:
        model = fitted_model(method, source, noise_level(change, source.instrument(False).usual_noise))
        name = method.name
    notes = [_described("Frames", frames), _described("Reference", reference), *change.notes]
    notes += _about(name, source, is_clockwise if stated.places is None else None)
    response = replace(source.response, mesh=model.mesh)
    if isinstance(source, Chest):
        images, quality, breathing = image_breaths(recording, model, source, response)
        uncertainties = None
        advice = [_FOR_RESEARCH]
    else:
        is_default = isinstance(method, Recipe) and method.is_default
        series, quality, remarks = _image_tank(change, model, response, is_default)
        notes += [*remarks, *_apply_gain(series, same_gain)]
        images, uncertainties, _ = series
        breathing = None
        advice = [_CHEST_ADVICE] if looks_like_a_chest(change) else []

    body = source.body
    mesh = Mesh(body.in_units(model.mesh.nodes), model.mesh.triangles)
    if body.wall is None and not is_clockwise:  # One fit serves both directions of a ring.
        mesh = Mesh(mesh.nodes * [-1, 1], mesh.triangles[:, ::-1])
        body = replace(body, middles=-body.middles)
    about = name, quality, tuple(notes), frames.first, frames.rate
    return Reconstruction(mesh, images, body, *about, breathing, tuple(advice), uncertainties)


def _simulations(
    frames: Frames,
    reference: Frames,
    method: Recipe | SavedModel,
    sensor: Sensor,
    width: float | None,
    clockwise: bool | None,
) -> tuple[Simulations, bool]:
    """Those that are like the frames, and whether an even ring of electrodes is numbered clockwise."""
    count = reference.electrodes
    if isinstance(method, SavedModel):
        values: dict[str, Any] = {"kind": "chest" if method.quantity == "ventilation" else "tank"}
        values["electrode_width"] = method.setup["electrode_width"]
    else:
        values = method.settings.data.model_dump()
        if isinstance(stated := values["electrodes"], int) and stated not in (count, paper_data().electrodes):
            raise InputError(
                f"data={values['name']} has {stated} electrodes, but {reference.source} is of {count}"
            )
        if sensor.has_widths and width is not None:
            raise InputError("the table of the electrodes gives their widths, so leave out --electrode-width")
        widths = (width, values["electrode_width"], reference.electrode_width, frames.electrode_width)
        values["electrode_width"] = next((each for each in widths if each is not None), None)
    if sensor.places is not None and clockwise is not None:
        raise InputError("the table of the electrodes gives their places, so leave out --direction")

    is_clockwise = frames.clockwise and reference.clockwise if clockwise is None else clockwise
    offset = frames.belt_offset if values["kind"] == "chest" else 0.0
    if sensor.wall and sensor.places is None and (offset or not is_clockwise):
        if isinstance(method, SavedModel):
            raise InputError(
                "the model has electrode 1 at the top and the numbers clockwise, and these frames do not. Use "
                "--method in place of --model to fit one for them"
            )
        sensor = sensor.evenly(count, is_clockwise, offset)
    kind = Chest if values["kind"] == "chest" else Tank
    return kind(data_settings(values | {"electrodes": count}), sensor, reference.protocol), is_clockwise


def _about(method: str, source: Simulations, is_clockwise: bool | None) -> list[str]:
    """`is_clockwise` is None where the electrodes' places were given."""
    body = source.body
    lines = [f"Method: {method}, for {len(body)} electrodes {body.widths.mean():.3g}° wide"]
    if not (source.data.electrode_width or source.sensor.has_widths):
        lines[0] += " (a guess: see --electrode-width)"
    if isinstance(source, Chest):
        lines.append("The front is at the top of the image, and the subject's left is on its right")
    if is_clockwise is None:
        return [*lines, "Lengths are in the unit of the electrodes' places"]
    direction = "clockwise" if is_clockwise else "counter-clockwise"
    return [*lines, f"Electrode 1 is at the top, and the numbers run {direction}"]


def _image_tank(
    change: Change, model: SavedModel, response: Response, is_default: bool
) -> tuple[Series, Quality, list[str]]:
    """With any notes on how it was done."""
    holds: Contents = "own phantoms" if model.setup.get("phantoms") else "objects"
    if is_default and holds == "objects" and len(change) > MOST_SHAPE_FITS:
        series, fitted = _long_series(model, change, response)
        note = (
            f"The series is long, so shapes were tried only where the network explains little ({fitted} frames). "
            "--method shape_fit tries them in every frame"
        )
        return series, Quality(change, series.figures), [note]
    series = _images(model, change, response)
    return series, Quality(change, series.figures, holds), []


def _images(model: SavedModel, change: Change, response: Response) -> Series:
    return image_series(lambda part: model_images(model, whole_frames(part), ~part.alive), change, response)


def _long_series(model: SavedModel, change: Change, response: Response) -> tuple[Series, int]:
    """As `_images` for a shape fit, and the number of frames to which shapes were fitted. It has no uncertainties."""
    images, _, figures = _images(replace(model, predictor=model.predictor.start), change, response)
    is_bad = (figures.smooth_misfit > _BAD_MISFIT) & (Quality(change, figures).words != "unchanged")
    unexplained = np.where(is_bad, figures.smooth_misfit * figures.significance, 0)
    worst = np.argsort(-unexplained)[: min(MOST_SHAPE_FITS, np.count_nonzero(unexplained))]
    if worst.size:
        images[worst], _, better = _images(model, change[worst], response)
        for whole, part in zip(figures, better, strict=True):
            whole[worst] = part
    return Series(images, None, figures), len(worst)


def _described(role: str, frames: Frames) -> str:
    notes = list(frames.notes)
    if frames.rate and len(frames) > 1:
        notes.append(f"{frames.rate:g} a second")
    if np.iscomplexobj(frames.voltages):
        notes.append("complex, so the part in phase is used")
    return f"{role}: {len(frames)} from {frames.source} ({'; '.join(notes)})"


def _apply_gain(series: Series, same_gain: bool) -> list[str]:
    """Puts it into the images, or gives a note if it is left out and large."""
    gain = series.figures.gain
    if same_gain:
        for images in (series.conductivities, series.uncertainties):
            if images is not None:
                images /= gain[:, None]
        return []
    furthest = gain[np.nanargmax(np.abs(np.log(gain)))]
    if abs(furthest - 1) < _NOTABLE_GAIN:
        return []
    return [
        f"Objects aside, a frame is {furthest:.3g} times the reference. That was taken for gain or unit and "
        "removed; --same-gain counts it as a change of the water"
    ]
