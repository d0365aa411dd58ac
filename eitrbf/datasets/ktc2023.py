"""The Kuopio Tomography Challenge 2023: its real frames, and a simulator calibrated to its empty tank."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from eitrbf.cache import Blocks, Cache
from eitrbf.datasets.dataset import Dataset, Split
from eitrbf.datasets.settings import DataPlan, KtcData, Measuring
from eitrbf.datasets.setups import COARSE_RINGS
from eitrbf.errors import InputError
from eitrbf.instruments.instrument import Scaling
from eitrbf.instruments.ktc2023.electronics import Electronics, check_empty_tank, fit_electronics, misfit
from eitrbf.instruments.ktc2023.instrument import KtcInstrument
from eitrbf.instruments.ktc2023.patterns import VALUES, level_mask
from eitrbf.instruments.ktc2023.whitening import Whitener
from eitrbf.metrics.ktc_score import ktc_score, segmentation, signed
from eitrbf.metrics.tally import Row, Scores
from eitrbf.phantoms.objects import as_scenes
from eitrbf.phantoms.scenes import draw_objects, scene_image
from eitrbf.physics.disc_pixels import blurred_onto_mesh, pixel_centres, smooth_pixels
from eitrbf.physics.empty_disc import ELECTRODES, EmptyDisc
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.geometry import Geometry
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.rings import ring_mesh, ring_with_electrodes
from eitrbf.physics.scattering import Scattering
from eitrbf.readers import ktc2023 as files
from eitrbf.seeds import generator
from eitrbf.threads import in_processes, row_blocks

_TARGETS_PER_LEVEL = 3  # In the evaluation set. Scores are put on its scale however many there are.
_SCENES_PER_TASK = 1000
# Of the finite element model that classical methods use. Simulated scenes need no mesh.
_RINGS = 32
_CONTACT_IMPEDANCE = 1e-3


@dataclass(frozen=True)
class _Case:
    level: int
    number: int
    difference: np.ndarray  # (2356,): from the empty tank, in volts. NaN where a value is missing.
    truth: np.ndarray | None  # (256, 256)

    @property
    def name(self) -> str:
        return f"level{self.level}_{self.number}"


def input_files(data: KtcData) -> list[Path]:
    return sorted({path for level in files.find_files(data.folder, data.levels) for path in level.paths})


def plan(data: KtcData) -> DataPlan:
    _, cases = _read(data)
    return DataPlan(data.train, {"test": len(cases)}, VALUES, 4 * data.image_rings**2, test_noise=(0.0,))


def load(data: KtcData, measuring: Measuring, cache: Cache) -> Dataset:
    reference, cases = _read(data)
    electronics = _electronics(reference, cache)
    geometry = _geometry(electronics, data.image_rings)
    mesh = geometry.image_mesh
    key = [electronics.settings.tolist(), data.train, data.image_rings, measuring.seed]
    scenes = cache.arrays("ktc2023", key, lambda: _scenes(electronics.tank, mesh, data.train, measuring.seed))
    whitener = Whitener.of(electronics, scenes["changes"])
    units = float(np.linalg.norm(electronics.empty_frame)) if measuring.normalize else 1.0
    gaps = np.array([~level_mask(level, data.first_dropped - 1) for level in sorted(set(data.levels))])
    scaling = Scaling(reference=geometry.reference, units=units)
    instrument = KtcInstrument(scaling=scaling, whitener=whitener, gaps=gaps)

    differences = np.array([case.difference for case in cases])
    missing = np.isnan(differences)
    truths = [signed(case.truth) for case in cases if case.truth is not None]
    voltages = geometry.reference + scenes["changes"] @ electronics.response.T
    splits = {
        "train": Split(scenes["images"], voltages, objects=scenes["objects"]),
        "test": Split(
            images=blurred_onto_mesh(np.array(truths), mesh) if truths else np.empty(0),
            frames=instrument.filler.fill(differences, missing)[None] / units,
            missing=missing,
            cases=[case.name for case in cases],
            judge=partial(_judge, cases, mesh),
        ),
    }
    # The instrument's own errors are all the noise there is.
    expected = measuring.model_copy(update={"test_noise": (0.0,)})
    facts = {"calibration/misfit": misfit(electronics, reference)}
    return Dataset(geometry, instrument, "classes", splits, expected, cache, facts=facts)


def _read(data: KtcData) -> tuple[np.ndarray, list[_Case]]:
    """The first level's empty tank, and every target with its difference scaled to that tank's water."""
    references = []
    cases = []
    for found in files.find_files(data.folder, sorted(set(data.levels))):
        kept = level_mask(found.level, data.first_dropped - 1)
        reference = files.read_reference(found.reference, kept)
        try:
            check_empty_tank(reference)
        except InputError as error:
            raise InputError(f"{found.reference}: {error}") from None
        references.append(reference)
        shared = np.isfinite(reference + references[0])
        factor = reference[shared] @ references[0][shared] / (reference[shared] @ reference[shared])
        for number, path in found.targets.items():
            truth = files.read_truth(found.truths[number]) if found.truths else None
            difference = factor * files.read_difference(path, reference, kept)
            cases.append(_Case(found.level, number, difference, truth))
    return references[0], cases


def _electronics(reference: np.ndarray, cache: Cache) -> Electronics:
    def build() -> Blocks:
        with threadpool_limits(1, "blas"):  # Threads would wait for each other longer than they work.
            return [{"settings": fit_electronics(reference).settings}]

    return Electronics(np.array(cache.arrays("electronics", reference.tolist(), build)["settings"]))


def _geometry(electronics: Electronics, image_rings: int) -> Geometry:
    width = electronics["width"][0]
    shifts = electronics["shifts"]
    body = ring_with_electrodes(_RINGS, ELECTRODES, width, _CONTACT_IMPEDANCE, clockwise=False, shifts=shifts)
    coarse = ring_mesh(min(COARSE_RINGS, image_rings))
    return Geometry(ring_mesh(image_rings), coarse, ForwardModel(*body, electronics.protocol), is_disc=True)


def _scenes(tank: EmptyDisc, mesh: Mesh, count: int, seed: int) -> Blocks:
    tasks = [
        (tank, mesh, rows.stop - rows.start, generator(seed, "ktc2023", "scenes", rows.start))
        for rows in row_blocks(count, _SCENES_PER_TASK)
    ]
    return in_processes(simulate_scenes, tasks, "Simulating")


def simulate_scenes(
    tank: EmptyDisc, mesh: Mesh, count: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """The "objects" of random scenes, their "changes" of resistance (count, 528) and "images" (count, E)."""
    objects = draw_objects(count, rng)
    scenes = as_scenes(objects).each()
    return {
        "objects": objects,
        "changes": np.array([Scattering(tank, scene).change for scene in scenes]),
        "images": np.array([scene_image(scene, mesh) for scene in scenes], np.float32),
    }


def _judge(cases: list[_Case], mesh: Mesh, images: np.ndarray) -> Scores:
    """The official score of each level and in total, and the files that the challenge asks for."""
    classes = np.array([segmentation(pixels) for pixels in smooth_pixels(images, mesh, files.SIDE)])
    saved = {
        f"{case.name}.mat": files.segmentation_file(each) for case, each in zip(cases, classes, strict=True)
    }
    table: list[Row] = [{"level": case.level, "target": case.number} for case in cases]
    truths = [case.truth for case in cases if case.truth is not None]
    if not truths:
        return Scores([], {}, _drawn(classes)[None], None, table, saved)
    for row, truth, each in zip(table, truths, classes, strict=True):
        row["score"] = ktc_score(truth, each)
    frame = pd.DataFrame(table)
    by_level = _TARGETS_PER_LEVEL * frame.groupby("level")["score"].mean()
    scores = {f"level{level}": score for level, score in by_level.items()} | {"total": by_level.sum()}
    rows = [{"split": split, "test_noise": None, "score": score} for split, score in scores.items()]
    # The training layout shows each target at every level, and a paired test must count it once.
    _, scenes = np.unique([truth.tobytes() for truth in truths], return_inverse=True)
    weights = _TARGETS_PER_LEVEL * len(frame) / frame.groupby("level")["score"].transform("size")
    columns = {"score": frame["score"], "score_weight": weights, "scene": scenes}
    by_case = {name: np.array([values]) for name, values in columns.items()}
    return Scores(rows, by_case, _drawn(classes)[None], _drawn(np.array(truths)), table, saved)


def _drawn(classes: np.ndarray) -> np.ndarray:
    """Every second pixel of segmentations (n, 256, 256), signed, with NaN outside the tank."""
    return np.where(np.abs(pixel_centres(files.SIDE)) > 1, np.nan, signed(classes))[:, ::2, ::2]
