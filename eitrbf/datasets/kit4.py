"""The Open 2D EIT data archive: real frames of the KIT4 tank, and simulated tanks like it to train on."""

import sys
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from eitrbf.cache import Cache
from eitrbf.datasets.dataset import Dataset, Split
from eitrbf.datasets.realistic import noise_level, whole_frames
from eitrbf.datasets.settings import DataPlan, MeasuredData, Measuring, data_settings
from eitrbf.datasets.tank import Tank
from eitrbf.errors import InputError
from eitrbf.instruments.tank import NOISE_LEVELS, carried_over
from eitrbf.metrics.quality import Figures
from eitrbf.metrics.tally import Scores
from eitrbf.metrics.targets import sightings, target_image, target_scores
from eitrbf.phantoms.contrast import conductivity
from eitrbf.physics.sensor import USUAL_SENSOR
from eitrbf.readers.change import Change, compare
from eitrbf.readers.files import read_frames
from eitrbf.readers.targets import Target, read_targets

_EMPTY_TANK = "datamat_1_0.mat"
_TARGETS = "targets.csv"


@dataclass(frozen=True)
class _Archive:
    tank: Tank
    change: Change  # A row for each case.
    targets: dict[str, list[Target]]  # By case, in that order. A list may be empty.
    left_out: list[str]  # Why, for each case that is no tank.


def input_files(data: MeasuredData) -> list[Path]:
    if not (data.folder / _EMPTY_TANK).is_file() or not _cases(data.folder):
        raise InputError(
            f"data.path={data.path} must be a folder with the empty tank, {_EMPTY_TANK}, and further "
            "datamat_*.mat files. They are at doi:10.5281/zenodo.1203914"
        )
    return [data.folder / _EMPTY_TANK, *_cases(data.folder).values(), *data.folder.glob(_TARGETS)]


def plan(data: MeasuredData) -> DataPlan:
    archive = _read(data)
    cases, values = archive.change.values.shape
    return DataPlan(data.train, {"test": cases}, values, 4 * data.image_rings**2, test_noise=(0.0,))


def load(data: MeasuredData, measuring: Measuring, cache: Cache) -> Dataset:
    archive = _read(data)
    for reason in archive.left_out:
        print(reason, file=sys.stderr)
    tank = archive.tank
    geometry = archive.tank.geometry
    voltages = carried_over(whole_frames(archive.change), geometry.reference)
    truths = np.empty(0)
    if any(archive.targets.values()):
        truths = np.array([target_image(each, geometry.image_mesh) for each in archive.targets.values()])
    test = Split(
        images=truths,
        frames=tank.instrument(measuring.normalize).scaling(voltages)[None],
        missing=~archive.change.alive,
        cases=list(archive.targets),
        judge=partial(_judge, archive, truths),
    )
    expected = measuring.model_copy(update={"test_noise": (noise_level(archive.change, NOISE_LEVELS),)})
    return replace(tank.dataset(expected, cache, test=test), facts={"cases/refused": len(archive.left_out)})


def _cases(folder: Path) -> dict[str, Path]:
    """The file of each case but the empty tank, by a name such as "1_1"."""
    files = sorted(set(folder.glob("datamat_*.mat")) - {folder / _EMPTY_TANK})
    return {file.stem.removeprefix("datamat_"): file for file in files}


def _read(data: MeasuredData) -> _Archive:
    """A file that cannot be read stops the run. A case that is no tank is left out, with its reason."""
    files = _cases(data.folder)
    table = data.folder / _TARGETS
    targets = read_targets(table, [name.lower() for name in files]) if table.is_file() else []
    reference = read_frames(data.folder / _EMPTY_TANK)
    voltages = {}
    left_out = []
    for name, path in files.items():
        frames = read_frames(path, frame=1).like(reference)
        try:
            compare(frames, reference)
            voltages[name] = frames.voltages[0]
        except InputError as error:
            left_out.append(f"Case {name} is left out. {error}")
    if not voltages:
        raise InputError(f"no case in {data.path} can be imaged against {_EMPTY_TANK}. {left_out[0]}")
    change = compare(replace(reference, voltages=np.array(list(voltages.values()))), reference)
    ring = {"kind": "tank", "electrodes": reference.electrodes, "electrode_width": reference.electrode_width}
    tank = Tank(
        data_settings(ring | {"train": data.train, "image_rings": data.image_rings}),
        USUAL_SENSOR,
        change.protocol,
    )
    by_case = {name: [target for target in targets if target.case == name.lower()] for name in voltages}
    return _Archive(tank, change, by_case, left_out)


def _judge(archive: _Archive, truths: np.ndarray, images: np.ndarray) -> Scores:
    """A row for each case, and then `all`: the mean over all objects, or for the misfit over all cases."""
    mesh = archive.tank.geometry.image_mesh
    conductivities = conductivity(images)
    misfits = Figures.of(archive.change, images, archive.tank.response).misfit
    seen = [
        sightings(image, mesh, targets) if targets else []
        for image, targets in zip(conductivities, archive.targets.values(), strict=True)
    ]
    scores = [target_scores(each) | {"misfit": misfit} for each, misfit in zip(seen, misfits, strict=True)]
    overall = target_scores(list(chain(*seen))) | {"misfit": misfits.mean()}
    splits = [*(f"case_{name}" for name in archive.targets), "all"]
    rows = [
        {"split": split, "test_noise": None, **each}
        for split, each in zip(splits, [*scores, overall], strict=True)
    ]
    by_case = {name: np.array([[each.get(name, np.nan) for each in scores]]) for name in overall}
    for name in overall.keys() - {"misfit"}:
        objects = np.array([[sum(name in target_scores([one]) for one in each) for each in seen]])
        by_case[f"{name}_weight"] = objects / objects[objects > 0].mean()
    return Scores(rows, by_case, images[None], truths if truths.size else None)
