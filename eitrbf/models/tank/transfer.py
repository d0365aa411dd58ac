"""Carries a measurement over to a model that was fitted on simulated absolute frames."""

import numpy as np

from eitrbf.data.measured.change import Change, channel_units
from eitrbf.data.measured.frames import Frames
from eitrbf.errors import InputError
from eitrbf.models.saved import SavedModel
from eitrbf.models.tank.contrast import CONDUCTIVITY_LIMITS


def for_model(frames: Frames, model: SavedModel, electrode_width: float | None) -> Frames:
    """The frames in the model's protocol. A model of another geometry or protocol is refused."""
    setup, matched = model.setup, frames.within(model.protocol)
    advice = "Leave out --model to use a network made for this tank"
    if setup["outline"] != "disc":
        raise InputError(f"the model is for a {setup['outline']}, not for a circular tank. {advice}")
    if matched is None:
        raise InputError(
            f"the model is for {setup['electrodes']} electrodes with drive skip {setup['drive_skip']} and "
            f"sense skip {setup['sense_skip']}, but {frames.source} has another protocol. {advice}"
        )
    if electrode_width is not None and not abs(electrode_width / setup["electrode_width"] - 1) < 0.05:
        raise InputError(
            f"the model is for electrodes {setup['electrode_width']:g}° wide, not {electrode_width:g}°. "
            + advice
        )
    return matched


def transferred_images(model: SavedModel, change: Change) -> np.ndarray:
    """(n, E) on the model's mesh: what it sees when its own empty tank changes as the real one did.

    Such a model has never met an empty tank, so what it sees there is taken off.
    """
    frames = model.reference + change.values * channel_units(model.reference)
    images = model.predict(np.vstack([model.reference, frames]))
    if model.normalize:  # The scale is lost, but most of an image is water.
        images = images / np.median(np.abs(images), axis=1, keepdims=True)
    changes = images[1:] - images[0]
    # The ringing round a strong conductor can pass zero. Cutting it off there would paint wide insulators.
    depth = np.maximum(-changes.min(axis=1, keepdims=True) / (1 - CONDUCTIVITY_LIMITS[0]), 1)
    return (1 + np.where(changes < 0, changes / depth, changes)).astype(np.float32)
