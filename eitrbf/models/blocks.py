"""The physics that users' methods are built from. `source` is a `task`, or a data set from `simulate`."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from eitrbf.arrays import finite_array, positive_array
from eitrbf.datasets.dataset import Dataset
from eitrbf.errors import InputError
from eitrbf.models.baselines.calibration import Calibration, LinearInverse
from eitrbf.models.baselines.linear import noser
from eitrbf.models.baselines.linearisation import Linearisation
from eitrbf.models.task import Task

_WEIGHT = 0.01
_EXPONENT = 0.5


def jacobian(source: Task | Dataset, conductivity: ArrayLike = 1.0) -> np.ndarray:
    """(M, E): the derivative of a frame, scaled as methods see it, by each triangle of the image mesh.

    `conductivity` is where it is taken: one number, or (E,).
    """
    geometry = _checked(source).geometry
    triangles = len(geometry.image_mesh.triangles)
    image = positive_array(conductivity, "conductivity")
    if image.shape not in ((), (triangles,)):
        raise InputError(f"conductivity must be one number or have shape ({triangles},), not {image.shape}")
    unwhitened = np.eye(len(geometry.protocol))
    mesh = geometry.image_mesh
    linearisation = Linearisation(geometry.simulator, mesh, mesh, source.instrument.scaling, unwhitened)
    return linearisation.at(np.broadcast_to(image, triangles))[1]


def linear_inverse(source: Task | Dataset, weight: float = _WEIGHT) -> LinearInverse:
    """NOSER, whose `predict(frames)` is `(frames − reference) @ matrix`: the change from conductivity 1.

    A model may keep it, and is then saved with it. A larger `weight` gives a smoother image.
    """
    if not (isinstance(weight, Real) and 0 < weight < np.inf):
        raise InputError(f"weight must be a positive number, not {weight!r}")
    linearisation = Linearisation.of(_checked(source))
    matrix = noser(linearisation, _EXPONENT)(weight) @ linearisation.to_image.T
    return LinearInverse(linearisation.homogeneous[0], matrix, Calibration(gain=1.0, offset=0.0))


def linear_image(frames: ArrayLike, source: Task | Dataset, weight: float = _WEIGHT) -> np.ndarray:
    """(..., M) -> (..., E), by `linear_inverse`."""
    inverse = linear_inverse(source, weight)
    values = finite_array(frames, "frames")
    if values.shape[-1:] != inverse.reference.shape:
        raise InputError(f"frames must have shape (..., {len(inverse.reference)}), not {values.shape}")
    return inverse.predict(values)


def _checked(source: Task | Dataset) -> Task | Dataset:
    if not isinstance(source, Task | Dataset):
        raise InputError(f"source must be a task or a data set from simulate, not {type(source).__name__}")
    return source
