"""A series of measured changes to images, and the figures by which those are judged."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eitrbf.instruments.response import Response
from eitrbf.metrics.quality import Figures
from eitrbf.progress import progress
from eitrbf.readers.change import Change
from eitrbf.readers.frames import FRAMES_AT_A_TIME
from eitrbf.threads import row_blocks


class Images(NamedTuple):
    """Each is (n, E)."""

    conductivities: np.ndarray  # Relative to the reference.
    contrasts: np.ndarray  # Before any limit.
    uncertainties: np.ndarray | None = None  # The conductivities' standard deviations, if known.


class Series(NamedTuple):
    """Those of `Images` that are kept, with NaN for an unusable frame."""

    conductivities: np.ndarray
    uncertainties: np.ndarray | None
    figures: Figures


def image_series(imager: Callable[[Change], Images], change: Change, response: Response) -> Series:
    images = np.empty((len(change), len(response.mesh.triangles)), np.float32)
    uncertainties = None
    blocks = []
    for rows in progress(row_blocks(len(images), FRAMES_AT_A_TIME), "Imaging"):
        part = change[rows]
        images[rows], contrasts, deviations = imager(part)
        blocks.append(Figures.of(part, contrasts, response))
        if deviations is not None:
            if uncertainties is None:
                uncertainties = np.empty_like(images)
            uncertainties[rows] = np.where(part.usable[:, None], deviations, np.nan)
    images[~change.usable] = np.nan
    return Series(images, uncertainties, Figures(*map(np.concatenate, zip(*blocks, strict=True))))
