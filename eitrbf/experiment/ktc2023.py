"""The Kuopio Tomography Challenge 2023: calibrate, train on simulation, segment each level, and score."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from eitrbf.data.cache import Cache
from eitrbf.data.ktc2023 import files
from eitrbf.data.ktc2023.instrument import Instrument, calibrate, misfit
from eitrbf.data.ktc2023.layout import LevelFiles
from eitrbf.data.ktc2023.noise import Noise
from eitrbf.data.ktc2023.settings import KtcData
from eitrbf.data.ktc2023.shapes import pixel_centres
from eitrbf.data.ktc2023.training import simulate
from eitrbf.errors import InputError
from eitrbf.evaluation.ktc_score import ktc_score, mask_similarity
from eitrbf.experiment.result import Gallery, Result, Row
from eitrbf.models.ktc2023.network import THRESHOLD, MaskNetwork, classify
from eitrbf.models.ktc2023.refine import refine
from eitrbf.models.ktc2023.whitening import Whitener
from eitrbf.progress import progress
from eitrbf.seeds import generator
from eitrbf.threads import row_blocks, thread_count

# Each step of the method, with its metric and its label in pictures.
_STEPS = {
    "final": ("score", "final"),
    "best_fit": ("score_best_fit", "best fit"),
    "one_fit": ("score_one_fit", "one fit"),
    "plain": ("score_plain", "RBF network"),
}
_TARGETS_PER_LEVEL = 3  # In the evaluation set. Scores are put on its scale however many there are.


@dataclass
class _Level:
    """What one level reads and, by target number, what it makes."""

    number: int
    kept: np.ndarray
    reference: np.ndarray
    differences: dict[int, np.ndarray]
    truths: dict[int, np.ndarray]
    segmentations: dict[int, dict[str, np.ndarray]] = field(default_factory=dict)
    residuals: dict[int, float] = field(default_factory=dict)


def run(data: KtcData, seed: int, cache: Cache) -> Result:
    # Most matrices here are small, and BLAS threads would wait for each other longer than they work.
    with threadpool_limits(1, "blas"), parallel_config("loky", inner_max_num_threads=1):
        return _run(data, seed, cache)


def _run(data: KtcData, seed: int, cache: Cache) -> Result:
    started = time.perf_counter()
    found = data.files()
    levels = [_read(level, data.first_dropped - 1) for level in found]
    instruments = _calibrate(found, levels)
    training = _training_set(instruments[0], data.train, seed, cache)

    targets, tasks = [], []
    for level, instrument in progress(zip(levels, instruments, strict=True), "Training", len(levels)):
        whitener = Whitener(Noise(instrument), level.kept, training["changes"])
        rng = generator(seed, "ktc2023", "network", level.number)
        network = MaskNetwork(whitener, training["changes"], training["masks"], data.centres, rng)
        for number, difference in level.differences.items():
            chances = network.predict(difference, files.SIDE)
            level.segmentations[number] = {"plain": classify(chances, THRESHOLD)}
            rng = generator(seed, "ktc2023", "refine", level.number, number)
            observation = whitener.observe(difference)
            targets.append((level, number))
            tasks.append((instrument.tank, observation, chances, data.fits, mask_similarity, rng))
    trained = time.perf_counter()

    for (level, number), (steps, residual) in zip(
        targets, _in_parallel(refine, tasks, "Refining"), strict=True
    ):
        level.segmentations[number] |= steps
        level.residuals[number] = residual
    facts = {
        "time/fit": trained - started,
        "time/refine": time.perf_counter() - trained,
        "calibration/misfit": max(
            misfit(one, level.reference) for one, level in zip(instruments, levels, strict=True)
        ),
    }
    return _result(levels, facts)


def _read(found: LevelFiles, first_dropped: int) -> _Level:
    kept = files.level_mask(found.level, first_dropped)
    reference = files.read_reference(found.reference, kept)
    differences = {
        number: files.read_difference(path, reference, kept) for number, path in found.targets.items()
    }
    kept = np.isfinite(np.sum(list(differences.values()), axis=0))
    truths = {number: files.read_truth(path) for number, path in found.truths.items()}
    return _Level(found.level, kept, reference, differences, truths)


def _calibrate(found: list[LevelFiles], levels: list[_Level]) -> list[Instrument]:
    """An instrument for each level. Levels with the same empty tank share one."""
    known: dict[bytes, Instrument] = {}
    for paths, level in zip(found, levels, strict=True):
        if level.reference.tobytes() not in known:
            try:
                known[level.reference.tobytes()] = calibrate(level.reference)
            except InputError as error:
                raise InputError(f"{paths.reference}: {error}") from None
    return [known[level.reference.tobytes()] for level in levels]


def _training_set(instrument: Instrument, count: int, seed: int, cache: Cache) -> dict[str, np.ndarray]:
    """One set serves all levels, since they share the tank and differ only in how it is measured."""
    tasks = [
        (instrument.tank, rows.stop - rows.start, generator(seed, "ktc2023", "scenes", rows.start))
        for rows in row_blocks(count, 1000)
    ]
    key = [instrument.settings.tolist(), count, seed]
    return cache.arrays("ktc2023", key, lambda: _in_parallel(simulate, tasks, "Simulating"))


def _in_parallel(work: Callable[..., Any], tasks: Sequence[tuple], label: str) -> Iterable[Any]:
    """In processes, because the many small matrices of a scene would keep threads waiting for the GIL."""
    parallel = Parallel(min(thread_count(), len(tasks)), return_as="generator", max_nbytes=None)
    return progress(parallel(delayed(work)(*task) for task in tasks), label, len(tasks))


def _result(levels: list[_Level], facts: dict[str, float]) -> Result:
    rows, artifacts = [], {}
    for level in levels:
        for number, steps in level.segmentations.items():
            artifacts[f"level{level.number}_{number}.mat"] = files.segmentation_file(steps["final"])
            row = {"level": level.number, "target": number, "residual": level.residuals[number]}
            if level.truths:
                row |= {
                    name: ktc_score(level.truths[number], steps[step]) for step, (name, _) in _STEPS.items()
                }
            rows.append(row)
    targets = pd.DataFrame(rows)
    artifacts["targets.csv"] = targets.to_csv(index=False).encode()
    return Result(
        _scores(targets) if levels[0].truths else [],
        facts | {"fit/worst_residual": float(targets["residual"].max())},
        {f"level{level.number}": _gallery(level) for level in levels},
        artifacts,
    )


def _scores(targets: pd.DataFrame) -> list[Row]:
    table = _TARGETS_PER_LEVEL * targets.groupby("level")[[name for name, _ in _STEPS.values()]].mean()
    table = table.rename(index="level{}".format)
    table.loc["total"] = table.sum()
    return [{"split": split, "test_noise": None, **row.to_dict()} for split, row in table.iterrows()]


def _gallery(level: _Level) -> Gallery:
    shown = list(level.segmentations)[:12]
    rows = {"truth": [level.truths[number] for number in shown]} if level.truths else {}
    for step, (_, label) in _STEPS.items():
        rows[label] = [level.segmentations[number][step] for number in shown]
    signs = np.array([0, -1, 1])
    outside = np.abs(pixel_centres(files.SIDE)) > 1
    return Gallery(
        {label: np.where(outside, np.nan, signs[np.array(images)]) for label, images in rows.items()},
        columns=[f"target {number}" for number in shown],
        title=f"KTC2023, level {level.number}",
        unit="plastic −1, water 0, metal 1",
        limits=(-1, 1),
        neutral=0,
    )
