"""A user's fitted model, and the one way in which any model is asked for images."""

from annotationlib import Format
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np

from eitrbf.errors import InputError

# Images (n, E), and the variance of each element if it is known.
Estimate = tuple[np.ndarray, np.ndarray | None]


@dataclass(frozen=True, eq=False)
class OwnModel:
    estimator: Any
    probe: np.ndarray  # A few frames, on which a saved copy must give the same images.
    archive: bytes = b""  # What it was loaded from, if it was.

    def predict(self, frames: np.ndarray, missing: np.ndarray | None = None) -> np.ndarray:
        return predict(self.estimator, frames, missing)


def predict(model: Any, frames: np.ndarray, missing: np.ndarray | None = None) -> np.ndarray:
    """A `predict` with a parameter named `missing` is told which values were filled in, where that is known."""
    if missing is not None and np.size(missing) and takes(model, "predict", "missing"):
        return np.asarray(model.predict(frames, missing=missing))
    return np.asarray(model.predict(frames))


def takes(model: Any, method: str, parameter: str) -> bool:
    """Annotations are left unevaluated, since they may name what only a type checker imports."""
    if not hasattr(model, method):
        return False
    return parameter in signature(getattr(model, method), annotation_format=Format.FORWARDREF).parameters


def estimate(model: Any, frames: np.ndarray, missing: np.ndarray | None = None) -> Estimate:
    """As `predict`, with the variances of a model that `tells_uncertainty`."""
    if not getattr(model, "tells_uncertainty", False):
        return predict(model, frames, missing), None
    images, deviations = model.predict(frames, missing, return_std=True)
    return images, deviations**2


def checked_images(images: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if images.shape != shape:
        raise InputError(f"the model's predict returned shape {images.shape} where {shape} was needed")
    if not np.isfinite([images.min(), images.max()]).all():
        raise InputError("the model's predict returned NaN or infinity")
    return images
