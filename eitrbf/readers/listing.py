"""What a reader hands on: the numbers of a file, and what is known of their meaning."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from eitrbf.physics.sensor import USUAL_SENSOR, Sensor
from eitrbf.readers.orders import OrderKind, Skips

Lines = Literal["rows", "columns"]


@dataclass(frozen=True, eq=False)
class Listing:
    """The format or the user states what they know. What is None is found from the numbers."""

    values: np.ndarray
    notes: tuple[str, ...] = ()
    source: str = "the array"
    rate: float | None = None  # Frames a second.
    order: OrderKind | None = None
    frames_in: Lines | None = None
    is_complex: bool | None = None  # Whether real numbers are re, im pairs.
    skips: Skips = (0, 0)
    sensor: Sensor = USUAL_SENSOR
    belt_offset: float = 0.0  # As in `Frames`.
