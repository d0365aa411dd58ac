"""`simulate` and `reconstruct`: the Python functions that take settings as the commands do."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import StrictBool, StrictFloat

from eitrbf.cache import Cache
from eitrbf.cli.choice import NO_MODEL, choose, one_run
from eitrbf.datasets import kind_module
from eitrbf.datasets.dataset import Dataset
from eitrbf.errors import InputError
from eitrbf.experiment.budget import data_bytes
from eitrbf.experiment.job import plan_data
from eitrbf.experiment.reconstruction import Reconstruction
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.protocol import Protocol
from eitrbf.readers.change import own_mean
from eitrbf.readers.files import Layout, Source, on_sensor
from eitrbf.readers.frames import Frames
from eitrbf.readers.sensor import Part
from eitrbf.resources import require_memory
from eitrbf.saved.model import SavedModel
from eitrbf.validation import Strict, validated


class _Options(Strict):
    data: str | None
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
    settings = one_run(overrides, config_dir)
    plan, _ = plan_data(settings.data)
    require_memory(2 * data_bytes(plan), f"a data set of {plan.train + sum(plan.tests.values()):,} phantoms")
    return kind_module(settings.data.kind).load(settings.data, settings, Cache())


def reconstruct(
    frames: Frames | Source,
    reference: Frames | Source | None = None,
    *,
    data: str | None = None,
    outline: Part | Mesh = None,
    electrodes: Part = None,
    protocol: Part | Protocol = None,
    method: str | None = None,
    settings: Sequence[str] = (),
    config_dir: str | Path | None = None,
    trust_code: bool = False,
    model: SavedModel = NO_MODEL,
    electrode_width: float | None = None,
    clockwise: bool | None = None,
    same_gain: bool = False,
    runs_dir: str | Path = "runs",
) -> Reconstruction:
    """Image `frames` against the empty tank. Each is a result of `read_frames`, or anything that it reads.

    Without a `reference`, a series is imaged against its own mean.

    data: what the method is fitted on: "tank" (the default), "chest", or a variant of those in `config_dir`.
    outline, electrodes, protocol: of a body that is no disc with an even ring. Each is a file, or its table as an
        array. The first may be a `Mesh`, and the last a `Protocol`.
    method: any name that `model=` takes, also from `config_dir`; None is shape_fit, or rbf_tuned for a chest. It is
        fitted once, with `settings` such as ["reg=lasso"], and kept in `runs_dir`.
    trust_code: as for `load_model`, when that fit is read back.
    model: a fitted model from `load_model` or `evaluate`, to use instead.
    electrode_width, clockwise: in degrees, and seen from above. None takes what the file tells.
    same_gain: count a factor between frames and reference as a change of the water.
    """
    given = {name: value for name, value in locals().items() if name in _Options.model_fields}
    validated(_Options, given)
    stated = {"outline": outline, "electrodes": electrodes, "protocol": protocol}
    choice = choose(data, stated, method, settings, model, config_dir, trust_code, runs_dir)
    parts: list[Any] = [frames] if reference is None else [reference, frames]
    read = iter(choice.read([(part, None, "--") for part in parts if not isinstance(part, Frames)], Layout()))
    parts = [on_sensor(part, choice.sensor) if isinstance(part, Frames) else next(read) for part in parts]
    reference = own_mean(parts[0]) if reference is None else parts[0]
    return choice.image(parts[-1], reference, electrode_width, clockwise, same_gain)
