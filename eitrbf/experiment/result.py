"""What one run produces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from eitrbf.models.saved import SavedModel
    from eitrbf.physics.mesh import Mesh

Row = dict[str, Any]


@dataclass(frozen=True)
class Gallery:
    """A grid of images on one colour scale: a row for each label, a column for each case."""

    rows: Mapping[str, np.ndarray]  # (cases, E) on `mesh`, or (cases, H, W) with row 0 on top and NaN outside
    mesh: "Mesh | None" = None
    columns: Sequence[str] = ()
    title: str = ""
    unit: str = "conductivity"
    limits: tuple[float, float] | None = None  # None spans the images.
    neutral: float | None = (
        None  # The value drawn white, blue below and red above. None is a sequential scale.
    )


@dataclass(frozen=True)
class Result:
    # One row for each split and test noise: "split", "test_noise" (None for measured data), then metrics.
    scores: list[Row]
    facts: dict[str, float] = field(default_factory=dict)  # Timings and diagnostics, such as "time/fit".
    galleries: dict[str, Gallery] = field(default_factory=dict)  # By file name, without the ending.
    files: dict[str, bytes] = field(default_factory=dict)  # Further artifacts, by relative path.
    model: "SavedModel | None" = None
    converged: bool = True
