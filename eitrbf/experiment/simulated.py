"""Fit a model on simulated data and score it."""

import time
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from eitrbf.data.cache import Cache
from eitrbf.data.dataset import Dataset, load_dataset
from eitrbf.data.noise import Instrument
from eitrbf.data.settings import SimulatedData
from eitrbf.errors import InputError
from eitrbf.evaluation.scoring import checked_images, score
from eitrbf.experiment.examples import SHOWN, Examples
from eitrbf.experiment.result import Result
from eitrbf.experiment.settings import Scoring, Settings
from eitrbf.models.saved import SavedModel, can_save
from eitrbf.models.task import Task
from eitrbf.validation import validated


def run(settings: Settings, model: Any, noise: float, cache: Cache) -> Result:
    assert isinstance(settings.data, SimulatedData)
    start = time.perf_counter()
    dataset = load_dataset(
        settings.data, settings.seed, Instrument(settings.noise_kind, settings.normalize), cache
    )
    seconds = time.perf_counter() - start
    result = evaluate(model, dataset, noise, settings.test_noise, settings.subset)
    return replace(result, facts={"time/data": seconds, **result.facts})


def evaluate(
    model: Any,
    dataset: Dataset,
    noise: float = 0.0,
    test_noise: Sequence[float] = Scoring().test_noise,
    subset: int | None = None,
) -> Result:
    """Fit a scikit-learn-style `model` on the training split at `noise`, and score it as a run does."""
    if isinstance(model, type) or not (hasattr(model, "fit") and isinstance(dataset, Dataset)):
        raise InputError(
            "evaluate takes a model with fit and predict, such as Ridge(), and a data set from simulate"
        )
    levels = validated(
        Scoring, {"noise": noise, "test_noise": np.asarray(test_noise).tolist(), "subset": subset}
    ).test_noise
    train, geometry, instrument = dataset.splits["train"], dataset.geometry, dataset.instrument
    # Models get arrays of their own or read-only ones, so none can change what it is scored against.
    images = train.images.view()
    images.flags.writeable = False
    extras = {}
    if has_fit_parameter(model, "task"):
        extras["task"] = Task(
            exact=train.voltages,
            instrument=instrument,
            test_noise=levels,
            cache=geometry.cache,
            geometry=geometry,
            phantoms=train.phantoms,
        )
    else:
        images = images.copy()
    frames = dataset.training_frames(noise)
    start = time.perf_counter()
    model.fit(frames, images, **extras)
    fitted = time.perf_counter()
    del frames, images
    rows, seconds_per_frame = score(model.predict, dataset, levels, subset)

    facts = {
        "time/fit": fitted - start,
        "time/score": time.perf_counter() - fitted,
        "time/frame": seconds_per_frame,
    }
    diagnostics = getattr(model, "diagnostics_", {})
    facts |= {f"fit/{name}": float(value) for name, value in diagnostics.items() if isinstance(value, Real)}
    examples = _examples(model, dataset, levels)
    saved = None
    if can_save(predictor := getattr(model, "predictor_", None)):
        setup = geometry.setup.setup_fields()
        saved = SavedModel(
            predictor, geometry.image_mesh, geometry.protocol, geometry.reference, instrument.normalize, setup
        )
    converged = bool(getattr(model, "converged_", True))
    return Result(rows, facts, examples.galleries(), {Examples.FILE: examples.to_bytes()}, saved, converged)


def _examples(model: Any, dataset: Dataset, levels: Sequence[float]) -> Examples:
    truths = {name: split.images[:SHOWN] for name, split in dataset.splits.items() if name != "train"}
    images = {}
    for name, truth in truths.items():
        blocks = dataset.noisy_blocks(name, levels, SHOWN)
        images[name] = np.stack(
            [checked_images(model.predict(frames), truth.shape) for _, _, frames in blocks]
        )
    unit = "normalised conductivity" if dataset.instrument.normalize else "conductivity"
    return Examples(dataset.geometry.image_mesh, list(levels), truths, images, unit)
