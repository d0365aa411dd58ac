"""What the cascade is shown of a frame for each piece: affine maps (pieces, d + 1, w) of the encoded inputs."""

import numpy as np

from eitrbf.models.network.cascade import affine
from eitrbf.models.tuned.inputs import Inputs
from eitrbf.models.tuned.predictor import Affine
from eitrbf.physics.geometry import Move

# The size of each part of a view, where the frame's components together have 1.
_LEVEL_SIZE = 0.1
_PLACE_SIZE = 0.3
_CONTEXT_SIZE = 0.5
_CONTEXT_COMPONENTS = 50  # More add nothing to a piece's own code.
_CODE_WHITENING = 0.3  # 0 would keep the sizes of a code's values, and 1 make them equal.


def turned_views(inputs: Inputs, sample: np.ndarray) -> np.ndarray:
    """For each sector, and then each mirrored one: the inputs of the body with that sector turned to the top."""
    turns = inputs.turns
    moves = [
        inputs.operators[Move(0.0, mirror)] @ inputs.operators[Move(-steps % turns / turns)]
        for mirror in (False, True)
        for steps in range(turns)
    ]
    return (_sized(sample) @ np.array(moves)).astype(np.float32)


def estimated_views(linear: Affine, pieces: int, sample: np.ndarray) -> np.ndarray:
    """For bodies with no symmetry: a piece's code as the `linear` stage estimates it, which piece it is, and
    for context the frame's first components and its noise level.
    """
    codes = np.stack(np.hsplit(np.vstack([linear.weights, linear.intercept]), pieces))
    variances = affine(sample, codes).var(axis=(0, 1)) + np.finfo(np.float32).tiny
    codes *= variances ** (-_CODE_WHITENING / 2) / np.sqrt(np.sum(variances ** (1 - _CODE_WHITENING)))
    places = np.zeros((*codes.shape[:2], pieces))
    places[:, -1] = _PLACE_SIZE * np.eye(pieces)
    sized = _sized(sample)
    context = np.hstack([_CONTEXT_SIZE * sized[:, :-1][:, :_CONTEXT_COMPONENTS], sized[:, -1:]])
    return np.concatenate([codes, places, np.tile(context, (pieces, 1, 1))], axis=2, dtype=np.float32)


def _sized(sample: np.ndarray) -> np.ndarray:
    """(d + 1, d): gives the components of inputs like the `sample` (n, d), and their noise level, their sizes."""
    gains = np.full(sample.shape[1], 1 / (np.sqrt(sample[:, :-1].var(axis=0).sum()) or 1))
    gains[-1] = _LEVEL_SIZE / sample[:, -1].mean()
    return np.vstack([np.diag(gains), np.zeros(len(gains))])
