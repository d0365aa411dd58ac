"""Every case in a folder of the Open 2D EIT data archive, by the tank network and by classical methods."""

import sys
import time
from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from eitrbf.data.cache import Cache
from eitrbf.data.measured.change import compare
from eitrbf.data.measured.files import read_frames
from eitrbf.data.measured.frames import Frames
from eitrbf.data.measured.settings import Kit4Data
from eitrbf.errors import InputError
from eitrbf.evaluation.targets import Target, read_targets, sightings, target_scores
from eitrbf.experiment.reconstruct import Reconstruction, image_tank
from eitrbf.experiment.result import Gallery, Result, Row
from eitrbf.models.baselines.inverses import Method
from eitrbf.threads import row_blocks

_METHODS: tuple[Literal["rbf", Method], ...] = ("rbf", *get_args(Method))
_CASES_PER_GALLERY = 12


def run(data: Kit4Data, seed: int, cache: Cache) -> Result:
    targets = read_targets(data.targets) if data.targets else []
    reference = read_frames(data.empty_tank)
    cases = _usable_cases(data, reference)
    frames = replace(reference, voltages=np.vstack([case.voltages for case in cases.values()]))
    images, facts = {}, {"cases/refused": float(len(data.cases()) - len(cases))}
    for method in _METHODS:
        start = time.perf_counter()
        images[method] = image_tank(frames, reference, method, cache, phantoms=data.phantoms, seed=seed)
        facts[f"time/{method}"] = time.perf_counter() - start

    names = list(cases)
    groups = {f"case_{name}": [index] for index, name in enumerate(names)} | {"all": list(range(len(names)))}
    scores: list[Row] = []
    for split, indices in groups.items():
        objects = {
            index: [target for target in targets if target.case == names[index].lower()] for index in indices
        }
        scores.append({"split": split, "test_noise": None})
        for method, result in images.items():
            suffix = "" if method == "rbf" else f"_{method}"
            scores[-1] |= {name + suffix: value for name, value in _scores(result, objects).items()}

    galleries = {
        "cases" + f"_{page}" * (page > 1): Gallery(
            {method: result.conductivity[shown] for method, result in images.items()},
            images["rbf"].mesh,
            names[shown],
            "KIT4 tank",
            "conductivity relative to the empty tank",
            limits=(0.0, 2.5),
            neutral=1.0,
        )
        for page, shown in enumerate(row_blocks(len(names), _CASES_PER_GALLERY), 1)
    }
    return Result(scores, facts, galleries)


def _usable_cases(data: Kit4Data, reference: Frames) -> dict[str, Frames]:
    """A file that cannot be read stops the run. A case that is no tank is left out, with its reason."""
    cases = {}
    for name, path in data.cases().items():
        frames = read_frames(path, frame=1).like(reference)
        try:
            compare(frames, reference)
        except InputError as error:
            print(f"Case {name} is left out. {error}", file=sys.stderr)
        else:
            cases[name] = frames
    if not cases:
        raise InputError(f"no case in {data.path} can be imaged against {data.empty_tank.name}")
    return cases


def _scores(result: Reconstruction, objects: dict[int, list[Target]]) -> dict[str, float]:
    """Over the frames that `objects` names."""
    seen = [
        sighting
        for index, targets in objects.items()
        if targets
        for sighting in sightings(result.conductivity[index], result.mesh, targets)
    ]
    return (target_scores(seen) if seen else {}) | {
        "misfit": float(result.quality.misfit[list(objects)].mean())
    }
