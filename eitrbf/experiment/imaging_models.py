"""The model that images measured frames: fitted on simulations and cached, or carried over from a run."""

import io
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from eitrbf.cache import Cache
from eitrbf.datasets.realistic import Simulations
from eitrbf.errors import InputError
from eitrbf.experiment.imaging import Images
from eitrbf.experiment.job import idle_keys, plan_job
from eitrbf.experiment.settings import Settings
from eitrbf.files import user_path
from eitrbf.instruments.tank import carried_over, tank_instrument
from eitrbf.models.own import estimate
from eitrbf.models.paper import NetworkKeys
from eitrbf.phantoms.contrast import CONDUCTIVITY_LIMITS, conductivity, contrast
from eitrbf.physics.sensor import USUAL_SENSOR, Sensor
from eitrbf.readers.frames import Frames
from eitrbf.saved.model import SavedModel, load
from eitrbf.sources import source_fingerprint, targets_of

_ADVICE = "Use --method in place of --model to fit one for this body"


@dataclass(frozen=True)
class Recipe:
    """A method that is yet to be fitted on simulations."""

    settings: Settings
    sensor: Sensor
    words: Sequence[str]  # Those of its settings that the user gave.
    build: Callable[[dict[str, Any]], Any]  # From `_target_` and its arguments to a model.
    trust_code: bool = False
    is_default: bool = False  # Whether the user left the choice of the method to us.

    @property
    def name(self) -> str:
        return " ".join([self.settings.model_name, *self.words])


def fitted_model(recipe: Recipe, source: Simulations, noise: float) -> SavedModel:
    """From the cache, or fitted now and kept there. A method that reads the noise serves every level."""
    settings = recipe.settings.model_copy(update={"data": source.data, "test_noise": (noise,)})
    cache = Cache(user_path(settings.runs_dir) / "cache")
    shaping = settings.model_dump(include={"model", "seed", "noise", "normalize", *NetworkKeys.model_fields})
    key = [source.key, source.data.train, shaping, source_fingerprint(targets_of(settings.model))]
    for level in (None, noise):
        if arrays := cache.read("fit", [key, level]):
            try:
                return load(
                    io.BytesIO(arrays["file"].tobytes()), "in the cache", recipe.trust_code, is_checked=True
                )
            except InputError as error:
                print(f"note: {error}", file=sys.stderr)

    from eitrbf.experiment.evaluate import fit  # With scikit-learn, which takes a second to import.

    job = plan_job(settings, source.plan())
    if idle := idle_keys([word.partition("=")[0] for word in recipe.words], [job]):
        raise InputError(f"{', '.join(idle)} has no effect on {settings.model_name}")
    print(f"Fitting {recipe.name} to simulated {source.data.kind}s like this one.", file=sys.stderr)
    model, _ = fit(recipe.build(job.model), source.dataset(settings, cache))
    level = None if job.method and job.method.reads_noise else noise
    try:
        model.save(file := io.BytesIO())
        block = {"file": np.frombuffer(file.getvalue(), np.uint8)}
        cache.arrays("fit", [key, level], lambda: [block], f"{recipe.name} for data={source.data.label}")
    except InputError as error:
        print(f"note: the next call must fit it again, since {error}", file=sys.stderr)
    return model


def model_sensor(model: SavedModel) -> Sensor:
    """A model that can image no frames from elsewhere is refused."""
    if not model.setup or model.protocol is None:
        raise InputError(
            f"the model was fitted on data=file or data=ktc2023, and takes only their frames. {_ADVICE}"
        )
    if model.sensor is None and model.setup["outline"] != "disc":
        raise InputError(f"the model is for pyEIT's mesh of a thorax, not for a circular tank. {_ADVICE}")
    if not model.protocol.trusted.all():
        raise InputError(
            f"the model needs the values on driven electrodes, which are left out of measured frames. {_ADVICE}"
        )
    return model.sensor or USUAL_SENSOR


def frames_for_model(frames: Frames, model: SavedModel, electrode_width: float | None) -> Frames:
    """The frames in the model's protocol. A model of another protocol or width is refused."""
    assert model.protocol is not None
    setup = model.setup
    matched = frames.within(model.protocol)
    if matched is None:
        pattern = f"drive skip {setup['drive_skip']} and sense skip {setup['sense_skip']}"
        if setup.get("protocol"):
            pattern = "a protocol of its own"
        raise InputError(
            f"the model is for {setup['electrodes']} electrodes with {pattern}, but {frames.source} has "
            f"another protocol. {_ADVICE}"
        )
    if electrode_width is not None and not abs(electrode_width / setup["electrode_width"] - 1) < 0.05:
        raise InputError(
            f"the model is for electrodes {setup['electrode_width']:g}° wide, not {electrode_width:g}°. {_ADVICE}"
        )
    return matched


def model_images(model: SavedModel, changes: np.ndarray, missing: np.ndarray) -> Images:
    """What the model sees when its own empty body changes as the real one did."""
    voltages = carried_over(changes, model.reference)
    if model.quantity != "conductivity":
        frames = tank_instrument(model.reference, model.normalize).scaling(voltages)
        images, variances = estimate(model, frames, missing)
        contrasts = -images if model.quantity == "ventilation" else images
        if variances is None:
            return Images(conductivity(contrasts), contrasts)
        high, low = (conductivity(contrasts + side * np.sqrt(variances)) for side in (1, -1))
        return Images(conductivity(contrasts), contrasts, (high - low) / 2)
    # A model of absolute frames has never met an empty tank, so what it sees there is taken off.
    images = model.predict(np.vstack([model.reference, voltages]))
    if model.normalize:  # The scale is lost, but most of an image is water.
        images = images / np.median(np.abs(images), axis=1, keepdims=True)
    differences = images[1:] - images[0]
    # The ringing round a strong conductor can pass zero. Cutting it off there would paint wide insulators.
    depth = np.maximum(-differences.min(axis=1, keepdims=True) / (1 - CONDUCTIVITY_LIMITS[0]), 1)
    conductivities = 1 + np.where(differences < 0, differences / depth, differences)
    return Images(conductivities, contrast(conductivities))
