"""What `reconstruct` is to image with: a set-up, and a method for it or a fitted model."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from eitrbf.cache import Cache
from eitrbf.datasets.settings import RealisticData
from eitrbf.datasets.setups import sensor_of
from eitrbf.defaults import CONF
from eitrbf.errors import InputError
from eitrbf.experiment.imaging_models import Recipe, model_sensor
from eitrbf.experiment.reconstruct import image_frames
from eitrbf.experiment.reconstruction import Reconstruction
from eitrbf.experiment.settings import Settings, parse_settings
from eitrbf.files import user_path
from eitrbf.fingerprint import file_digest
from eitrbf.models.paper import NetworkKeys
from eitrbf.physics.sensor import Sensor
from eitrbf.readers.files import Layout, Source, read_together
from eitrbf.readers.frames import Frames
from eitrbf.readers.sensor import read_sensor
from eitrbf.saved.model import SavedModel
from eitrbf.sources import make_importable, targets_of
from eitrbf.tracking.own_logs import logging_nowhere

NO_MODEL: Any = object()  # None would pass for a model that could not be loaded.
_DEFAULT_METHODS = {"tank": "shape_fit", "chest": "rbf_tuned"}
_FOR_OWN_PHANTOMS = "rbf_tuned"  # They may be nothing like the objects that shape_fit tries.
_START = "model@model.start"
QUICK_START = f"{_START}=rbf_quick"  # For shape_fit. It is fitted in a few seconds.
_NEED_A_PATH = ("kit4", "ktc2023", "file")  # They would be refused for that, which is not the reason.
# Beside the model's own. The frames and the other options decide the rest.
_KEYS = ("seed", "noise", "normalize", "data.train", "data.image_rings", *NetworkKeys.model_fields)


@dataclass(frozen=True)
class Choice:
    method: Recipe | SavedModel
    sensor: Sensor
    skips: Mapping[str, int]  # That its data set states.

    def read(self, parts: Sequence[tuple[Source, str | None, str]], layout: Layout) -> list[Frames]:
        """As `read_together` does."""
        unstated = {name: skip for name, skip in self.skips.items() if not getattr(layout, name)}
        return read_together(parts, layout.model_copy(update=unstated), self.sensor)

    def image(
        self, frames: Frames, reference: Frames, width: float | None, clockwise: bool | None, same_gain: bool
    ) -> Reconstruction:
        with logging_nowhere():  # There is no run for a user's model to log to.
            return image_frames(frames, reference, self.method, width, clockwise, same_gain)


def choose(
    data: str | None,
    parts: Mapping[str, Any],
    method: str | None,
    words: Sequence[str],
    model: SavedModel,
    config_dir: str | Path | None,
    trust_code: bool,
    runs_dir: str | Path,
) -> Choice:
    """`parts` has the outline, the electrodes and the protocol. `eitrbf.reconstruct` explains the rest."""
    stated = {name: part for name, part in parts.items() if part is not None}
    if model is not NO_MODEL:
        if not isinstance(model, SavedModel):
            raise InputError(
                f"model must come from eitrbf.load_model or eitrbf.evaluate, and not be {model!r:.40}"
            )
        if method or words:
            raise InputError("give either a method and its settings, or a fitted model")
        return Choice(model, _checked_sensor(model, data, stated), {})
    if method == "predictions":
        raise InputError("predictions are scored by `run` alone, and can image no other frames")
    if method == "limit":
        raise InputError("the limit sees the truth, so it can image no measured frames")
    settings = _settings(data or "tank", method, words, config_dir, runs_dir)
    assert isinstance(settings.data, RealisticData)
    sensor = sensor_of(settings.data, **stated)
    settings = settings.model_copy(update={"runs_dir": str(runs_dir)})
    recipe = Recipe(settings, sensor, words, _build, trust_code, is_default=not method)
    return Choice(recipe, sensor, settings.data.model_dump(include={"drive_skip", "sense_skip"}))


def one_run(words: Sequence[str], config_dir: str | Path | None) -> Settings:
    # Hydra takes longer to start than a frame takes to image.
    from eitrbf.cli.config import Composer, refuse_ignored
    from eitrbf.cli.overrides import combinations

    composer = Composer(config_dir)
    overrides, *others = combinations(composer.axes(words))
    if others:
        raise InputError("this is no sweep, so give each setting one value")
    settings = composer.settings(overrides)
    refuse_ignored(composer.axes(words), [settings.data])
    # Only where it is needed, since a saved model may run code from any folder that is made importable.
    targets = targets_of({"model": settings.model, "data": settings.data.in_effect})
    if not all(str(target).startswith("eitrbf.") for target in targets):
        make_importable(composer.import_folders)
    return settings


def _settings(
    data: str, method: str | None, words: Sequence[str], config_dir: str | Path | None, runs_dir: str | Path
) -> Settings:
    for key in (word.partition("=")[0] for word in words):
        if key.lstrip("+") not in _KEYS and not key.lstrip("+").startswith(("model.", _START)):
            raise InputError(f"{key} cannot be set here. Only {', '.join(_KEYS)} and model.* can")
    if data in _DEFAULT_METHODS and not (method or words or config_dir):
        return _default_settings(data, Cache(user_path(runs_dir) / "cache"))
    found = None if data in _NEED_A_PATH else one_run([f"data={data}", "model=mean"], config_dir).data
    if not isinstance(found, RealisticData):
        raise InputError(
            f"--data {data} has no real instrument's errors to learn from. Use tank, chest, or a file of your own "
            "that builds on one of those"
        )
    default = _FOR_OWN_PHANTOMS if found.phantoms else _DEFAULT_METHODS[found.kind]
    return one_run([f"data={data}", *_method_words(method or default, config_dir), *words], config_dir)


def _method_words(method: str, config_dir: str | Path | None) -> list[str]:
    """The user's own settings follow these, and replace them."""
    is_own = config_dir and Path(config_dir, "model", f"{method}.yaml").expanduser().exists()
    if method == "shape_fit" and not is_own:
        return [f"model={method}", QUICK_START]
    return [f"model={method}"]


def _default_settings(data: str, cache: Cache) -> Settings:
    """They follow from our own YAML files alone, and so are composed only once."""
    words = [f"data={data}", *_method_words(_DEFAULT_METHODS[data], None)]

    def compose() -> list[dict[str, np.ndarray]]:
        text = one_run(words, None).model_dump_json(serialize_as_any=True)
        return [{"json": np.frombuffer(text.encode(), np.uint8)}]

    key = [words, [file_digest(path) for path in sorted(CONF.rglob("*.yaml"))]]
    return parse_settings(json.loads(cache.arrays("settings", key, compose)["json"].tobytes()))


def _build(arguments: dict[str, Any]) -> Any:
    from eitrbf.cli.config import build_model

    return build_model(arguments)


def _checked_sensor(model: SavedModel, data: str | None, stated: Mapping[str, Any]) -> Sensor:
    """That of the model. What the user states as well must agree with it."""
    sensor = model_sensor(model)
    kind = "chest" if model.quantity == "ventilation" else "tank"
    if data not in (None, kind):
        raise InputError(f"the model is for a {kind}, so leave out --data or --model")
    own: dict[str, Any] = {"outline": sensor.wall, "electrodes": sensor.places, "protocol": sensor.protocol}
    if read_sensor(**own | dict(stated)).key != sensor.key:
        raise InputError(
            f"the model carries its set-up, and that has another {' or '.join(stated)}. Leave that out, or use "
            "--method in place of --model to fit one for this body"
        )
    return sensor
