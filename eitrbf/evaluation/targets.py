"""Scores an image of a real tank against a table of the objects that stood in it."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import ConfigDict, Field

from eitrbf.data.measured.limits import check_size
from eitrbf.data.measured.tables import decoded
from eitrbf.data.settings import Strict
from eitrbf.errors import InputError
from eitrbf.evaluation.merit import dice
from eitrbf.physics.mesh import Mesh
from eitrbf.validation import validated

FOUND_WITHIN = 0.15  # radii
_MOST_BYTES = 2**20


class Target(Strict):
    """One object. Lengths are in tank radii, and `size` is a circle's radius or a polygon's side."""

    model_config = ConfigDict(extra="ignore", str_strip_whitespace=True)

    case: str
    kind: Literal["conductive", "resistive"]
    shape: str
    x: float = Field(ge=-1, le=1)
    y: float = Field(ge=-1, le=1)
    size: float = Field(gt=0, le=2)


@dataclass(frozen=True)
class Sighting:
    found: bool
    distance: float  # From the true centre, in radii. NaN if nothing of the right sign shows.
    dice: float  # NaN unless the object is a circle, since the table does not say how others are turned.


def read_targets(path: Path) -> list[Target]:
    try:
        check_size(path.stat().st_size, _MOST_BYTES, "bytes")
        rows = list(csv.reader(decoded(path.read_bytes()).lower().splitlines(), skipinitialspace=True))
        filled = [(number, row) for number, row in enumerate(rows, 1) if "".join(row).strip()]
        header = [name.strip() for name in filled[0][1]] if filled else []
        if not set(header) >= set(Target.model_fields):
            raise InputError(f"its first line must be {','.join(Target.model_fields)}, with commas")
        return [
            validated(Target, dict(zip(header, row, strict=False)), f"line {number}: ")
            for number, row in filled[1:]
        ]
    except (InputError, csv.Error) as error:
        raise InputError(f"cannot read {path}: {error}") from error


def sightings(conductivity: np.ndarray, mesh: Mesh, targets: Sequence[Target]) -> list[Sighting]:
    """For an image (E,) relative to the water, and all the objects of its case.

    An object owns the triangles that are nearer to it than to any other. It shows in those of them whose
    change has its sign and half of the largest such change. It is found if their centre is within
    `FOUND_WITHIN` and the image has that sign at the true centre.
    """
    centres = np.array([[target.x, target.y] for target in targets])
    distances = np.linalg.norm(mesh.centroids - centres[:, None], axis=2)
    results = []
    for index, target in enumerate(targets):
        change = (
            (conductivity - 1)
            * (1 if target.kind == "conductive" else -1)
            * (distances.argmin(axis=0) == index)
        )
        shown = (change > 0) & (change >= change.max() / 2)
        areas = shown * mesh.areas
        distance = (
            np.linalg.norm(areas @ mesh.centroids / areas.sum() - centres[index]) if shown.any() else np.nan
        )
        found = distance <= FOUND_WITHIN and change[distances[index].argmin()] > 0
        overlap = (
            dice(shown, distances[index] <= target.size, mesh.areas) if target.shape == "circle" else np.nan
        )
        results.append(Sighting(bool(found), float(distance), float(overlap)))
    return results


def target_scores(seen: Sequence[Sighting]) -> dict[str, float]:
    """The share found, the worst distance and the circles' mean Dice, where each is defined."""
    distances = [sighting.distance for sighting in seen if np.isfinite(sighting.distance)]
    overlaps = [sighting.dice for sighting in seen if np.isfinite(sighting.dice)]
    scores = {"found": float(np.mean([sighting.found for sighting in seen]))}
    if distances:
        scores["position_distance"] = max(distances)
    if overlaps:
        scores["dice"] = float(np.mean(overlaps))
    return scores
