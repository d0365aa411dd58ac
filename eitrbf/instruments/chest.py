"""The instrument of a lung monitor. It is read as a tank's is, against the end of a breath out."""

from dataclasses import replace

import numpy as np

from eitrbf.instruments.instrument import Instrument
from eitrbf.instruments.tank import tank_instrument

NOISE_LEVELS = (0.0001, 0.0003, 0.001, 0.003, 0.01)
_MODEL_ERROR = 0.05  # A chest is less like its model than a tank is.


def chest_instrument(reference: np.ndarray, normalize: bool) -> Instrument:
    return replace(
        tank_instrument(reference, normalize),
        least_noise=NOISE_LEVELS[0],
        usual_noise=NOISE_LEVELS,
        model_error=_MODEL_ERROR,
    )
