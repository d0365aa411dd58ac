"""Fits any model, built in or a user's, in the same way."""

from typing import Any

import numpy as np

from eitrbf.models.method import is_built_in
from eitrbf.models.nesting import task_taker
from eitrbf.models.own import OwnModel
from eitrbf.models.task import Task

_PROBE_FRAMES = 8


def fit_predictor(model: Any, frames: np.ndarray, images: np.ndarray, task: Task) -> Any:
    """Fit `model`, and give the part of it that predicts and can be saved."""
    probe = frames[:_PROBE_FRAMES].copy()
    taker = task_taker(model)
    # Models get arrays of their own or read-only ones, so none can change what it is scored against.
    if taker is None:
        model.fit(frames, images.copy())
    else:
        images = images.view()
        images.flags.writeable = False
        taker.fit(frames, images, task=task)
    return model.predictor_ if is_built_in(type(model)) else OwnModel(model, probe)
