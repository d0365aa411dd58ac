"""`simulate` and `reconstruct`: the Python functions that take settings as the commands do."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import StrictBool, StrictFloat

from eitrbf.cache import Cache
from eitrbf.cli.config import Composer, build_model, refuse_ignored
from eitrbf.cli.overrides import axes, combinations
from eitrbf.datasets import kind_module
from eitrbf.datasets.dataset import Dataset
from eitrbf.errors import InputError
from eitrbf.experiment.budget import data_bytes
from eitrbf.experiment.job import plan_data
from eitrbf.experiment.reconstruct import Reconstruction, image_tank
from eitrbf.experiment.settings import Settings
from eitrbf.experiment.tank_models import Recipe
from eitrbf.models.paper import NetworkKeys
from eitrbf.readers.change import own_mean
from eitrbf.readers.files import Layout, Source, read_together
from eitrbf.readers.frames import Frames
from eitrbf.resources import require_memory
from eitrbf.saved.model import SavedModel
from eitrbf.sources import make_importable
from eitrbf.tracking.own_logs import logging_nowhere
from eitrbf.validation import Strict, validated

_DEFAULT_METHOD = "shape_fit"
_NO_MODEL: Any = object()  # None would pass for a model that could not be loaded.
# Beside the model's own. The frames decide the rest.
_TANK_KEYS = ("seed", "noise", "normalize", "data.train", "data.image_rings", *NetworkKeys.model_fields)


class _Options(Strict):
    method: str | None
    settings: list[str]
    electrode_width: StrictFloat | None
    clockwise: StrictBool | None
    same_gain: StrictBool
    trust_code: StrictBool


def simulate(*overrides: str, config_dir: str | Path | None = None) -> Dataset:
    """The data set of a run with these overrides, such as simulate("data=smoke", "seed=1"), in memory."""
    if not all(isinstance(word, str) for word in overrides):
        raise InputError('each setting is a string of its own, as in simulate("data=smoke", "seed=1")')
    settings = _one_run(Composer(config_dir), overrides)
    refuse_ignored(axes(overrides), [settings.data])
    plan, _ = plan_data(settings.data)
    require_memory(2 * data_bytes(plan), f"a data set of {plan.train + sum(plan.tests.values()):,} phantoms")
    return kind_module(settings.data.kind).load(settings.data, settings, Cache())


def reconstruct(
    frames: Frames | Source,
    reference: Frames | Source | None = None,
    *,
    method: str | None = None,
    settings: Sequence[str] = (),
    config_dir: str | Path | None = None,
    trust_code: bool = False,
    model: SavedModel = _NO_MODEL,
    electrode_width: float | None = None,
    clockwise: bool | None = None,
    same_gain: bool = False,
    runs_dir: str | Path = "runs",
) -> Reconstruction:
    """Image `frames` against the empty tank. Each is a result of `read_frames`, or anything that it reads.

    Without a `reference`, a series is imaged against its own mean.

    method: any name that `model=` takes, also from `config_dir`; None is shape_fit. It is fitted once on
        simulated tanks, with `settings` such as ["reg=lasso"], and kept in `runs_dir`.
    trust_code: as for `load_model`, when that fit is read back.
    model: a fitted model from `load_model` or `evaluate`, to use instead.
    electrode_width, clockwise: in degrees, and seen from above. None takes what the file tells.
    same_gain: count a factor between frames and reference as a change of the water.
    """
    given = {name: value for name, value in locals().items() if name in _Options.model_fields}
    validated(_Options, given)
    if model is not _NO_MODEL and not isinstance(model, SavedModel):
        raise InputError(
            f"model must come from eitrbf.load_model or eitrbf.evaluate, and not be {model!r:.40}"
        )
    if model is not _NO_MODEL and (method or settings):
        raise InputError("give either a method and its settings, or a fitted model")
    chosen: Recipe | SavedModel = model
    if model is _NO_MODEL:
        chosen = _recipe(method or _DEFAULT_METHOD, settings, config_dir, runs_dir)
        chosen = replace(chosen, trust_code=trust_code, is_default=not method)
    parts: list[Any] = [frames] if reference is None else [reference, frames]
    unread = [(part, None, "--") for part in parts if not isinstance(part, Frames)]
    read = iter(read_together(unread, Layout()))
    parts = [part if isinstance(part, Frames) else next(read) for part in parts]
    reference = own_mean(parts[0]) if reference is None else parts[0]
    with logging_nowhere():  # There is no run for a user's model to log to.
        return image_tank(parts[-1], reference, chosen, electrode_width, clockwise, same_gain)


def _recipe(method: str, words: Sequence[str], config_dir: str | Path | None, runs_dir: str | Path) -> Recipe:
    if method == "predictions":
        raise InputError("predictions are scored by `run` alone, and can image no other frames")
    composer = Composer(config_dir)
    make_importable(composer.import_folders)
    settings = _one_run(composer, ["data=tank", f"model={method}", *words])
    for key in axes(words):
        if key.lstrip("+") not in _TANK_KEYS and not key.lstrip("+").startswith("model."):
            raise InputError(f"{key} cannot be set here. Only {', '.join(_TANK_KEYS)} and model.* can")
    return Recipe(settings.model_copy(update={"runs_dir": str(runs_dir)}), words, build_model)


def _one_run(composer: Composer, words: Sequence[str]) -> Settings:
    overrides, *others = combinations(axes(words))
    if others:
        raise InputError("this is no sweep, so give each setting one value")
    return composer.settings(overrides)
