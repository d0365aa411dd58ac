"""The model that images a real tank: fitted on simulated ones and cached, or carried over from a run."""

import io
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from eitrbf.cache import Cache
from eitrbf.datasets.tank import Tank
from eitrbf.errors import InputError
from eitrbf.experiment.job import idle_keys, plan_job, targets_of
from eitrbf.experiment.settings import Settings
from eitrbf.instruments.tank import carried_over, tank_instrument
from eitrbf.models.paper import NetworkKeys
from eitrbf.phantoms.contrast import CONDUCTIVITY_LIMITS, conductivity, contrast
from eitrbf.readers.frames import Frames
from eitrbf.saved.model import SavedModel, load
from eitrbf.sources import source_fingerprint


@dataclass(frozen=True)
class Recipe:
    """A method that is yet to be fitted on simulated tanks."""

    settings: Settings
    words: Sequence[str]  # Those of its settings that the user gave.
    build: Callable[[dict[str, Any]], Any]  # From `_target_` and its arguments to a model.
    trust_code: bool = False
    is_default: bool = False  # Whether the user left the choice of the method to us.

    @property
    def name(self) -> str:
        return " ".join([self.settings.model_name, *self.words])


def fitted_model(recipe: Recipe, tank: Tank, noise: float) -> SavedModel:
    """From the cache, or fitted now and kept there. A method that reads the noise serves every level."""
    settings = recipe.settings.model_copy(update={"data": tank.data, "test_noise": (noise,)})
    cache = Cache(Path(settings.runs_dir).expanduser() / "cache")
    shaping = settings.model_dump(include={"model", "seed", "noise", "normalize", *NetworkKeys.model_fields})
    key = [tank.key, tank.data.train, shaping, source_fingerprint(targets_of(settings.model))]
    for level in (None, noise):
        if arrays := cache.read("fit", [key, level]):
            try:
                return load(io.BytesIO(arrays["file"].tobytes()), "in the cache", recipe.trust_code)
            except InputError as error:
                print(f"note: {error}", file=sys.stderr)

    from eitrbf.experiment.evaluate import fit  # With scikit-learn, which takes a second to import.

    job = plan_job(settings)
    if idle := idle_keys([word.partition("=")[0] for word in recipe.words], [job]):
        raise InputError(f"{', '.join(idle)} has no effect on {settings.model_name}")
    print(f"Fitting {recipe.name} to simulated tanks like this one.", file=sys.stderr)
    model, _ = fit(recipe.build(job.model), tank.dataset(settings, cache))
    level = None if job.method and job.method.reads_noise else noise
    try:
        model.save(file := io.BytesIO())
        cache.arrays("fit", [key, level], lambda: [{"file": np.frombuffer(file.getvalue(), np.uint8)}])
    except InputError as error:
        print(f"note: the next call must fit it again, since {error}", file=sys.stderr)
    return model


def frames_for_model(frames: Frames, model: SavedModel, electrode_width: float | None) -> Frames:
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


def tank_images(model: SavedModel, changes: np.ndarray, missing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What the model sees when its own empty tank changes as the real one did.

    That is the conductivities relative to the water, and their contrasts before any limit. Both are (n, E).
    """
    voltages = carried_over(changes, model.reference)
    if model.quantity == "contrast":
        frames = tank_instrument(model.reference, model.normalize).scaling(voltages)
        contrasts = model.predict(frames, missing)
        return conductivity(contrasts), contrasts
    # A model of absolute frames has never met an empty tank, so what it sees there is taken off.
    images = model.predict(np.vstack([model.reference, voltages]))
    if model.normalize:  # The scale is lost, but most of an image is water.
        images = images / np.median(np.abs(images), axis=1, keepdims=True)
    differences = images[1:] - images[0]
    # The ringing round a strong conductor can pass zero. Cutting it off there would paint wide insulators.
    depth = np.maximum(-differences.min(axis=1, keepdims=True) / (1 - CONDUCTIVITY_LIMITS[0]), 1)
    conductivities = 1 + np.where(differences < 0, differences / depth, differences)
    return conductivities, contrast(conductivities)
