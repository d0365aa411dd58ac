"""The quantity that tank images are learnt in.

Voltages saturate with conductivity: steel and a ten times saltier gel look alike. So a conductor counts
as (σ − 1) / (σ + 1), and a resistor as σ − 1. Both stay within ±1, and metal weighs as much as plastic.
"""

from typing import Literal

import numpy as np

from eitrbf.phantoms.inclusions import CONDUCTIVITY
from eitrbf.phantoms.painting import paint
from eitrbf.physics.mesh import Mesh
from eitrbf.threads import row_blocks

# What a data set's images hold. With "classes", plastic is −1 and metal is 1, as their contrasts are.
Quantity = Literal["conductivity", "contrast", "classes"]
# Beyond these, a small error in contrast would be a large one in conductivity.
CONDUCTIVITY_LIMITS = (0.02, 4.0)


def contrast(conductivity: np.ndarray) -> np.ndarray:
    return (conductivity - 1) / np.where(conductivity > 1, conductivity + 1, 1)


def conductivity(contrasts: np.ndarray) -> np.ndarray:
    low, high = contrast(np.array(CONDUCTIVITY_LIMITS)).tolist()
    limited = contrasts.clip(low, high)
    return (1 + limited) / (1 - np.maximum(limited, 0))


def paint_contrast(phantoms: np.ndarray, mesh: Mesh) -> np.ndarray:
    """(n, objects, 7) -> (n, E), in single precision."""
    shifted = phantoms.copy()
    shifted[..., CONDUCTIVITY] = 1 + contrast(phantoms[..., CONDUCTIVITY])
    images = np.empty((len(phantoms), len(mesh.triangles)), np.float32)
    for rows in row_blocks(len(phantoms), 1000):
        images[rows] = paint(shifted[rows], mesh) - 1
    return images
