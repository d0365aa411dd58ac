"""The one driver: fit a model on a data set's training split, and score it on the others."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from eitrbf.datasets.dataset import BLOCK, Block, Dataset
from eitrbf.errors import InputError
from eitrbf.experiment import phantom_scores
from eitrbf.experiment.examples import SHOWN, Examples, kept_phantoms
from eitrbf.experiment.settings import SCORED_IN_TRAINING
from eitrbf.metrics.tally import ByPhantom, Row, Scores, Tally
from eitrbf.models.fitting import fit_predictor
from eitrbf.models.limit import Limit, Oracle
from eitrbf.models.nesting import innermost
from eitrbf.models.own import Estimate, checked_images, estimate
from eitrbf.models.predictions import Predictions
from eitrbf.models.task import Task
from eitrbf.phantoms.inclusions import A
from eitrbf.progress import progress
from eitrbf.saved.model import SavedModel

_CASES_FILE = "targets.csv"
_NOT_DRAWN = ("train", "validation")
_JUDGED_IN_TRAINING = 100  # For the metrics other than errors, which are not worth the wait there.


@dataclass(frozen=True)
class Result:
    scores: list[Row]  # One row for each split and test noise.
    by_phantom: dict[str, ByPhantom]  # For each split but `train`.
    facts: dict[str, float]  # Timings and diagnostics, such as "time/fit".
    examples: Examples
    files: dict[str, bytes]  # Further artifacts, by relative path.
    model: SavedModel | None
    converged: bool


def task_of(dataset: Dataset) -> Task:
    train = dataset.splits["train"]
    return Task(
        exact=train.voltages,
        instrument=dataset.instrument,
        test_noise=dataset.measuring.test_noise,
        is_paper=dataset.is_paper,
        cache=dataset.cache,
        geometry=dataset.geometry,
        quantity=dataset.quantity,
        phantoms=train.phantoms,
        objects=train.objects,
    )


def fit(model: Any, dataset: Dataset) -> tuple[SavedModel, float]:
    """The fitted model with its set-up, and the seconds of its fit, with those of sums that it reused."""
    geometry = dataset.geometry
    train = dataset.splits["train"]
    frames = dataset.training_frames()
    dataset.cache.spared.clear()
    start = time.perf_counter()
    predictor = fit_predictor(model, frames, train.images, task_of(dataset))
    seconds = time.perf_counter() - start + sum(dataset.cache.spared)
    protocol = geometry.protocol if geometry.forward else None
    reference = geometry.reference if geometry.forward else train.voltages.mean(axis=0)
    about = dataset.measuring.normalize, dataset.setup, dataset.quantity, dataset.sensor
    return SavedModel(predictor, geometry.image_mesh, protocol, reference, *about), seconds


def evaluate(
    model: Any,
    dataset: Dataset,
    noise: float | str | None = None,
    test_noise: Sequence[float] | None = None,
    subset: int | None = None,
) -> Result:
    """Fit a scikit-learn-style `model` and score it as a run does. None takes the data set's own setting."""
    if isinstance(model, type) or not (hasattr(model, "fit") and isinstance(dataset, Dataset)):
        raise InputError(
            "evaluate takes a model with fit and predict, such as Ridge(), and a data set from simulate"
        )
    dataset = dataset.with_settings(noise, test_noise, subset)
    saved = None
    facts = {}
    if isinstance(model, Predictions):
        scores = _score_given(model, dataset)
    elif isinstance(model, Limit):
        scores = {
            name: _score(Oracle(model, dataset, name).estimate, dataset, name)
            for name in model.scored_splits(dataset)
        }
    else:
        saved, fit_seconds = fit(model, dataset)
        scores, timings = _score_model(model, dataset)
        facts = {"time/fit": fit_seconds, **timings}
    diagnostics = getattr(innermost(model), "diagnostics_", {})
    facts |= {f"fit/{name}": float(value) for name, value in diagnostics.items() if isinstance(value, Real)}
    by_phantom = {name: each.by_phantom for name, each in scores.items() if name != "train"}
    drawn = Examples.of(dataset, {name: each for name, each in scores.items() if name not in _NOT_DRAWN})
    files = {name: content for each in scores.values() for name, content in _files(each, diagnostics).items()}
    files[phantom_scores.FILE] = phantom_scores.to_bytes(by_phantom, drawn.levels)
    if not drawn.cases:
        files[Examples.LARGE_FILE] = drawn.to_bytes(in_8_bits=True)
    return Result(
        [row for each in scores.values() for row in each.rows],
        by_phantom,
        dataset.facts | facts,
        drawn if drawn.cases else drawn.picked(range(SHOWN)),
        files,
        saved,
        bool(getattr(innermost(model), "converged_", True)),
    )


def _score_model(model: Any, dataset: Dataset) -> tuple[dict[str, Scores], dict[str, float]]:
    start = time.perf_counter()
    timings = []

    def images_of(block: Block) -> Estimate:
        began = time.perf_counter()
        images, variances = estimate(model, block.frames, block.missing)
        timings.append((time.perf_counter() - began, len(block.frames)))
        return checked_images(
            images, (len(block.frames), len(dataset.geometry.image_mesh.triangles))
        ), variances

    scores_train = dataset.scores_train and getattr(model, "scores_train", True)
    splits = [name for name in dataset.splits if name != "train" or scores_train]
    scores = {name: _score(images_of, dataset, name) for name in splits}
    seconds, frames = np.sum(timings, axis=0)
    return scores, {"time/score": time.perf_counter() - start, "time/frame": seconds / frames}


def _score_given(predictions: Predictions, dataset: Dataset) -> dict[str, Scores]:
    tests = {name: split.size for name, split in dataset.splits.items() if name != "train"}
    levels = dataset.levels("test")
    given = predictions.images(tests, len(levels), len(dataset.geometry.image_mesh.triangles))

    def images_of(block: Block) -> Estimate:
        return given[block.split][levels.index(block.level), block.rows], None

    return {name: _score(images_of, dataset, name) for name in given}


def _score(images_of: Callable[[Block], Estimate], dataset: Dataset, name: str) -> Scores:
    split = dataset.splits[name]
    if split.judge:
        return split.judge(np.vstack([images_of(block)[0] for block in dataset.blocks(name)]))
    usual = SCORED_IN_TRAINING if name == "train" else None
    truths = split.images[: dataset.measuring.subset or usual]
    single = np.zeros(len(truths), bool)
    if split.phantoms.size:
        single = (split.phantoms[: len(truths), :, A] > 0).sum(axis=1) == 1
    levels = dataset.levels(name)
    kept = kept_phantoms(len(levels), truths.shape[1]) if name == "test" else SHOWN
    judged = _JUDGED_IN_TRAINING if name == "train" else len(truths)
    regions = split.regions if split.regions.size else None
    are_changes = dataset.quantity != "conductivity"
    tally = Tally(truths, single, dataset.geometry.image_mesh, levels, kept, judged, regions, are_changes)
    steps = len(levels) * -(-len(truths) // BLOCK)
    for block in progress(dataset.blocks(name, len(truths)), f"Scoring {name}", steps):
        tally.add(block.rows, block.level, *images_of(block))
    return tally.scores(name, dataset.splits["train"].images.mean(axis=0, dtype=float))


def _files(scores: Scores, diagnostics: dict[str, Any]) -> dict[str, bytes]:
    """A diagnostic with a value for each measured frame joins the table of those frames."""
    if not scores.cases:
        return scores.files
    columns = {
        name: values for name, values in diagnostics.items() if np.shape(values) == (len(scores.cases),)
    }
    table = pd.DataFrame(scores.cases).assign(**columns)
    return scores.files | {_CASES_FILE: table.to_csv(index=False).encode()}
