"""The scenes of ellipses that an image suggests."""

import numpy as np

from eitrbf.instruments.instrument import unit_rows
from eitrbf.instruments.usual_changes import UsualChanges
from eitrbf.models.shape_fit.ellipses import ALONG, ASKEW, LOG_RADIUS, PARAMETERS, STRENGTH, Scenes, X, Y
from eitrbf.phantoms.contrast import STRONGEST
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.regions import Regions, find_regions

_LEVELS = (0.35, 0.15, 0.65)  # Of an image's peak. The lower joins objects, and the higher parts them.
_MOST_OBJECTS = 5
_WEAK = 0.5  # Objects of less strength may be smooth bumps.
_SMOOTH_REACH = 1.6  # The radius of such a bump, over that of the region that it shows as.
_DISC_RADIUS = 0.15  # Of the single disc that is tried everywhere, in radii.


def starting_scenes(images: np.ndarray, mesh: Mesh) -> tuple[np.ndarray, Scenes]:
    """The image (k,) that each comes from, and the scenes: ellipses of any strength, solid circles, and bumps."""
    parts = []
    counts_seen: list[np.ndarray] = []
    for level in _LEVELS:
        regions = find_regions(images, mesh, level)
        is_new = (regions.counts > 0) & (regions.counts <= _MOST_OBJECTS)
        for seen in counts_seen:
            is_new &= regions.counts != seen
        counts_seen.append(regions.counts)
        rows = np.flatnonzero(is_new)
        ellipses = _as_ellipses(regions)[rows]
        present = np.broadcast_to(regions.areas[rows, :_MOST_OBJECTS, None] > 0, ellipses.shape)
        parts.append((rows, ellipses, present, np.zeros(len(rows), bool)))

        circles = ellipses.copy()
        circles[..., LOG_RADIUS] += np.log(np.abs(ellipses[..., STRENGTH]).clip(1e-3)) / 2
        circles[..., [ALONG, ASKEW]] = 0
        circles[..., STRENGTH] = STRONGEST * np.sign(ellipses[..., STRENGTH])
        parts.append(
            (rows, circles, present & (np.arange(PARAMETERS) <= LOG_RADIUS), np.zeros(len(rows), bool))
        )

        is_weak = (np.abs(ellipses[..., STRENGTH]) < _WEAK).all(axis=1)
        bumps = ellipses[is_weak]
        bumps[..., LOG_RADIUS] += np.log(_SMOOTH_REACH)
        parts.append((rows[is_weak], bumps, present[is_weak], np.ones(len(bumps), bool)))
    owners, *arrays = map(np.concatenate, zip(*parts, strict=True))
    return owners, Scenes(*arrays)


def likeliest_discs(changes: np.ndarray, usual: UsualChanges, mesh: Mesh) -> np.ndarray:
    """Images (n, E) of one solid disc, at the point whose own change is most like each of the `changes` (n, M)."""
    if not len(changes):
        return np.empty((0, len(mesh.triangles)))
    points = usual.body.points
    own_changes = unit_rows(usual.sensitivity.T)
    matches = changes @ own_changes.T
    best = np.abs(matches).argmax(axis=1)
    signs = np.sign(np.take_along_axis(matches, best[:, None], axis=1))
    return signs * (np.abs(mesh.centroids @ [1, 1j] - points[best, None]) < _DISC_RADIUS)


def _as_ellipses(regions: Regions) -> np.ndarray:
    """(n, _MOST_OBJECTS, PARAMETERS), from regions of contrast."""
    contrasts = regions.values.clip(-STRONGEST, STRONGEST)
    ellipses = np.empty((*regions.areas.shape, PARAMETERS))
    ellipses[..., X] = regions.centres.real
    ellipses[..., Y] = regions.centres.imag
    ellipses[..., LOG_RADIUS] = np.log(regions.areas.clip(1e-3) / np.pi) / 2
    ellipses[..., ALONG] = regions.elongations.real
    ellipses[..., ASKEW] = regions.elongations.imag
    ellipses[..., STRENGTH] = np.where(contrasts > 0, contrasts, contrasts / (2 + contrasts))
    return ellipses[:, :_MOST_OBJECTS]
