"""Figures of merit for single images, weighted by area.

A *change* is an image minus the true background. Its *quarter set* holds the triangles that reach a
quarter of its largest value, as in GREIT (Adler et al. 2009, doi:10.1088/0967-3334/30/6/S03).
"""

import numpy as np

from eitrbf.physics.mesh import Mesh


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN where the figure is undefined."""
    return top / np.where(bottom != 0, bottom, np.nan)


def dice(first: np.ndarray, second: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """2|A ∩ B| / (|A| + |B|) for masks (..., E), or for labels where 0 is the background."""
    shared = ((first == second) & (first != 0)) @ areas
    return _ratio(2 * shared, (first != 0) @ areas + (second != 0) @ areas)


def signed_quarter_set(changes: np.ndarray) -> np.ndarray:
    """(n, E) labels: 1 or −1 where a change reaches a quarter of its largest magnitude, else 0."""
    bar = np.maximum(changes.max(axis=1), -changes.min(axis=1))[:, None] / 4
    return (changes >= bar).view(np.int8) - (changes <= -bar).view(np.int8)


def relative_error(images: np.ndarray, truths: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """‖image − truth‖ / ‖truth‖ in L2 over the body."""
    return np.sqrt(_ratio((images - truths) ** 2 @ areas, truths**2 @ areas))


def greit_figures(changes: np.ndarray, true_changes: np.ndarray, mesh: Mesh) -> dict[str, np.ndarray]:
    """For changes (n, E) of bodies with one inclusion. C is the circle with the quarter set's centre and area.

    amplitude: the integral of the change over that of the true one.
    position_error: how much nearer to the body's centre the quarter set is than the inclusion.
    position_distance: how far apart the two are.
    resolution: √(area of the quarter set / area of the body).
    shape_deformation: the share of the quarter set outside C.
    ringing: the change of the wrong sign outside C, over the change in the quarter set. GREIT divides by that
        inside C, which is the same for one blob, but is near zero or negative for a scattered set.
    """
    areas = mesh.areas
    points = mesh.centroids - areas @ mesh.centroids / areas.sum()
    true_total = true_changes @ areas
    changes = changes * np.sign(true_total)[:, None]
    quarter = ((changes >= changes.max(axis=1, keepdims=True) / 4) & (changes > 0)) * areas
    size = quarter.sum(axis=1)
    centre = _ratio(quarter @ points, size[:, None])
    true_centre = _ratio(true_changes @ (points * areas[:, None]), true_total[:, None])
    outside = (
        np.vecdot(points, points) - 2 * centre @ points.T
        > (size / np.pi - np.vecdot(centre, centre))[:, None]
    )
    return {
        "amplitude": _ratio(changes @ areas, np.abs(true_total)),
        "position_error": np.linalg.norm(true_centre, axis=1) - np.linalg.norm(centre, axis=1),
        "position_distance": np.linalg.norm(true_centre - centre, axis=1),
        "resolution": np.sqrt(np.where(size > 0, size, np.nan) / areas.sum()),
        "shape_deformation": _ratio((quarter * outside).sum(axis=1), size),
        "ringing": _ratio(-np.minimum(changes * outside, 0) @ areas, np.vecdot(changes, quarter)),
    }
