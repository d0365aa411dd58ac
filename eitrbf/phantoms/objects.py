"""The objects of many scenes in one array, which is what `shape_fit` learns its prior from.

It has the shape (n, objects, TAGS + P): an object's label, its sides and its style, then its values as in
`physics/outlines.py`. An absent object is all zeros. Objects whose three tags agree are drawn alike.
"""

import numpy as np

from eitrbf.phantoms import inclusions
from eitrbf.phantoms.contrast import strength
from eitrbf.physics.outlines import (
    ANGLE,
    LOG_CONTRAST,
    LOG_RADIUS,
    METAL,
    PLASTIC,
    STRETCH_X,
    STRETCH_Y,
    Scene,
    X,
    Y,
    corner_radius,
)

TAGS = 3
LABEL, SIDES, STYLE = range(TAGS)
_WEAK = 0.8  # An inclusion of less strength is of another style than one that acts as metal or plastic does.
# The style of an inclusion is the sum of those of these that it has.
_STRETCHED_STYLE = 1
_WEAK_STYLE = 2
_LEAST_LOG_CONTRAST = -9.0  # Beyond this, nothing changes but the solver's precision.


def as_scenes(objects: np.ndarray) -> Scene:
    return Scene(objects[..., LABEL].astype(int), objects[..., SIDES].astype(int), objects[..., TAGS:])


def from_phantoms(phantoms: np.ndarray) -> np.ndarray:
    """For those of `inclusions.py`."""
    is_present = phantoms[..., inclusions.A] > 0
    x, y, a, b, angle, sides, conductivity = phantoms[is_present].T
    stretch = np.sinh(np.log(a / b) / 2) * np.exp(2j * angle)
    found = np.empty((len(x), TAGS + LOG_RADIUS + 1))
    found[:, LABEL] = np.where(conductivity > 1, METAL, PLASTIC)
    found[:, SIDES] = sides
    is_weak = np.abs(strength(conductivity)) < _WEAK
    found[:, STYLE] = np.where(a != b, _STRETCHED_STYLE, 0) + np.where(is_weak, _WEAK_STYLE, 0)
    values = found[:, TAGS:]
    values[:, X] = x
    values[:, Y] = y
    values[:, STRETCH_X] = stretch.real
    values[:, STRETCH_Y] = stretch.imag
    values[:, ANGLE] = np.where(sides > 0, angle, 0)
    values[:, LOG_CONTRAST] = -np.abs(np.log(conductivity))
    values[:, LOG_RADIUS] = np.log(np.sqrt(a * b) / _reach(sides))
    objects = np.zeros((*is_present.shape, found.shape[1]))
    objects[is_present] = found
    return objects


def to_phantoms(scenes: Scene) -> np.ndarray:
    """The reverse, for scenes with no harmonics and no stretched polygons."""
    values = scenes.values
    stretch = values[..., STRETCH_X] + 1j * values[..., STRETCH_Y]
    longer = np.exp(np.arcsinh(np.abs(stretch)))
    radii = np.exp(values[..., LOG_RADIUS]) * _reach(scenes.sides) * (scenes.labels > 0)
    logs = values[..., LOG_CONTRAST].clip(_LEAST_LOG_CONTRAST, -_LEAST_LOG_CONTRAST)
    is_smooth = (scenes.sides == inclusions.SMOOTH).any(axis=-1, keepdims=True)
    phantoms = np.empty((*radii.shape, len(inclusions.COLUMNS)))
    phantoms[..., inclusions.X] = values[..., X]
    phantoms[..., inclusions.Y] = values[..., Y]
    phantoms[..., inclusions.A] = radii * longer
    phantoms[..., inclusions.B] = radii / longer
    phantoms[..., inclusions.ANGLE] = np.where(scenes.sides > 0, values[..., ANGLE], np.angle(stretch) / 2)
    phantoms[..., inclusions.SIDES] = np.where(is_smooth, inclusions.SMOOTH, scenes.sides)
    phantoms[..., inclusions.CONDUCTIVITY] = np.exp(np.where(scenes.labels == METAL, -logs, logs))
    return phantoms


def _reach(sides: np.ndarray) -> np.ndarray:
    """An inclusion's A, over the radius of the disc that has its area."""
    return np.where(sides > 0, corner_radius(np.maximum(sides, 3)), 1)
