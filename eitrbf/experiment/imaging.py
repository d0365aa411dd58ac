"""A series of measured changes to images, and the figures by which those are judged."""

from collections.abc import Callable

import numpy as np

from eitrbf.instruments.response import Response
from eitrbf.metrics.quality import Figures
from eitrbf.progress import progress
from eitrbf.readers.change import Change
from eitrbf.readers.frames import FRAMES_AT_A_TIME
from eitrbf.threads import row_blocks

Imager = Callable[[Change], tuple[np.ndarray, np.ndarray]]  # Gives conductivities and contrasts, both (n, E).


def image_series(imager: Imager, change: Change, response: Response) -> tuple[np.ndarray, Figures]:
    images = np.empty((len(change), len(response.mesh.triangles)), np.float32)
    blocks = []
    for rows in progress(row_blocks(len(images), FRAMES_AT_A_TIME), "Imaging"):
        part = change[rows]
        images[rows], contrasts = imager(part)
        blocks.append(Figures.of(part, contrasts, response))
    images[~change.usable] = np.nan
    return images, Figures(*map(np.concatenate, zip(*blocks, strict=True)))
