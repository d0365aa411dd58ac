"""Scores an image of a real tank against a table of the objects that stood in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eitrbf.metrics.merit import dice
from eitrbf.phantoms.inclusions import COLUMNS, CONDUCTIVITY, A, B, X, Y
from eitrbf.phantoms.painting import paint
from eitrbf.physics.mesh import Mesh
from eitrbf.readers.targets import Target

FOUND_WITHIN = 0.15  # radii
_UNIT_AREAS = {"circle": np.pi, "triangle": 3**0.5 / 4}  # At size 1. Other shapes count as squares.


@dataclass(frozen=True)
class Sighting:
    found: bool
    distance: float  # From the true centre, in radii. NaN if nothing of the right sign shows.
    dice: float  # NaN unless the object is a circle, since the table does not say how others are turned.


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
        sign = 1 if target.kind == "conductive" else -1
        change = np.where(distances.argmin(axis=0) == index, sign * (conductivity - 1), 0)
        shown = (change > 0) & (change >= change.max() / 2)
        areas = shown * mesh.areas
        distance = np.nan
        if shown.any():
            distance = float(np.linalg.norm(areas @ mesh.centroids / areas.sum() - centres[index]))
        found = distance <= FOUND_WITHIN and change[distances[index].argmin()] > 0
        overlap = np.nan
        if target.shape == "circle":
            overlap = float(dice(shown, distances[index] <= target.size, mesh.areas))
        results.append(Sighting(bool(found), distance, overlap))
    return results


def target_scores(seen: Sequence[Sighting]) -> dict[str, float]:
    """Means over the objects, each where it is defined: the share found, the distance and the circles' Dice."""
    columns: dict[str, list] = {
        "found": [sighting.found for sighting in seen],
        "position_distance": [sighting.distance for sighting in seen],
        "dice": [sighting.dice for sighting in seen],
    }
    return {name: float(np.nanmean(values)) for name, values in columns.items() if np.isfinite(values).any()}


def target_image(targets: Sequence[Target], mesh: Mesh) -> np.ndarray:
    """(E,): the contrast of a case, to look at. All is NaN if the table does not list it.

    The table does not say how a polygon is turned, so it is drawn as a pale disc of its own area.
    """
    if not targets:
        return np.full(len(mesh.triangles), np.nan)
    discs = np.zeros((1, len(targets), len(COLUMNS)))
    for disc, target in zip(discs[0], targets, strict=True):
        radius = target.size * np.sqrt(_UNIT_AREAS.get(target.shape, 1) / np.pi)
        strength = 1 if target.shape == "circle" else 0.5
        disc[[X, Y, A, B]] = target.x, target.y, radius, radius
        disc[CONDUCTIVITY] = 1 + strength if target.kind == "conductive" else 1 - strength
    return paint(discs, mesh)[0] - 1
