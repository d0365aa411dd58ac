"""The quantity that tank images are learnt in.

Voltages saturate with conductivity: steel and a ten times saltier gel look alike. So a conductor counts
as (σ − 1) / (σ + 1), and a resistor as σ − 1. Both stay within ±1, and metal weighs as much as plastic.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np

from eitrbf.phantoms.inclusions import CONDUCTIVITY, SIDES, SMOOTH
from eitrbf.phantoms.painting import paint
from eitrbf.physics.mesh import Mesh
from eitrbf.threads import row_blocks

# What a data set's images hold. With "classes", plastic is −1 and metal is 1, as their contrasts are.
# "ventilation" is the share by which a breath lowers the conductivity, and so the contrast with the other sign.
Quantity = Literal["conductivity", "contrast", "classes", "ventilation"]
# Beyond these, a small error in contrast would be a large one in conductivity.
CONDUCTIVITY_LIMITS = (0.02, 4.0)
STRONGEST = 0.99  # The `strength` of metal and of plastic.


def contrast(conductivity: np.ndarray) -> np.ndarray:
    return (conductivity - 1) / np.where(conductivity > 1, conductivity + 1, 1)


def conductivity(contrasts: np.ndarray) -> np.ndarray:
    low, high = contrast(np.array(CONDUCTIVITY_LIMITS)).tolist()
    limited = contrasts.clip(low, high)
    return (1 + limited) / (1 - np.maximum(limited, 0))


def strength(conductivity: np.ndarray) -> np.ndarray:
    """A small round object changes the voltages in proportion to this, and to its area."""
    return (conductivity - 1) / (conductivity + 1)


def from_strength(strengths: np.ndarray) -> np.ndarray:
    limited = strengths.clip(-STRONGEST, STRONGEST)
    return (1 + limited) / (1 - limited)


def paint_contrast(phantoms: np.ndarray, mesh: Mesh) -> np.ndarray:
    """(n, objects, 7) -> (n, E), in single precision."""
    images = np.empty((len(phantoms), len(mesh.triangles)), np.float32)
    for rows in row_blocks(len(phantoms), 1000):
        images[rows] = _painted_as(contrast, phantoms[rows], mesh)
    return images


def paint_mixed(phantoms: np.ndarray, mesh: Mesh) -> np.ndarray:
    """(n, E): conductivities for simulating. A triangle on an object's edge gets that of Maxwell's mixture.

    The plain mean would make every triangle that touches metal conduct as metal, and the object too large.
    """
    return from_strength(_painted_as(strength, phantoms, mesh))


def _painted_as(quantity: Callable[[np.ndarray], np.ndarray], phantoms: np.ndarray, mesh: Mesh) -> np.ndarray:
    """The mean over each triangle of a `quantity` of the conductivity, which is 0 for water."""
    is_smooth = phantoms[:, 0, SIDES] == SMOOTH
    shifted = phantoms.copy()
    shifted[~is_smooth, :, CONDUCTIVITY] = 1 + quantity(phantoms[~is_smooth, :, CONDUCTIVITY])
    images = paint(shifted, mesh)
    images[is_smooth] = 1 + quantity(images[is_smooth])
    images -= 1
    return images
