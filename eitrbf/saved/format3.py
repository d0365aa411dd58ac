"""The two searches for shapes in model files up to format 3, as the one that has replaced them.

Each keeps its starting network and its physics. They held no prior, so it is learnt from the usual objects.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.mesh import Mesh
from eitrbf.seeds import generator

_SCENES = 2000
_FITS_PER_OLD_FIT = 0.5  # These give the same score, since a search now goes on where it is needed.


def _ellipse_search(
    start: Any, simulator: ForwardModel, mesh: Mesh, scale: float, is_disc: bool = True
) -> Any:
    from eitrbf.instruments.tank import tank_instrument
    from eitrbf.models.shape_fit.finite_elements import FiniteElements
    from eitrbf.models.shape_fit.learning import usual_objects
    from eitrbf.models.shape_fit.predictor import ShapeSampler

    reference = simulator.voltages(np.ones(len(simulator.mesh.triangles)))
    instrument = tank_instrument(reference, normalize=not np.isclose(scale, 1))
    physics = FiniteElements.of(simulator, instrument, mesh, "contrast")
    return ShapeSampler.of(start, usual_objects(mesh), physics)


def _shape_search(
    start: Any, whitener: Any, volts: float, mesh: Mesh, fits: int, average: bool, seed: int
) -> Any:
    from eitrbf.models.shape_fit.boundary_elements import BoundaryElements
    from eitrbf.models.shape_fit.predictor import ShapeSampler
    from eitrbf.phantoms.scenes import draw_objects

    objects = draw_objects(_SCENES, generator(seed, "usual scenes"))
    effort = round(_FITS_PER_OLD_FIT * fits), None if average else 0
    return ShapeSampler.of(start, objects, BoundaryElements(whitener, volts, mesh), *effort, seed)


SEARCHES: dict[str, Callable[..., Any]] = {"ellipse_search": _ellipse_search, "shape_search": _shape_search}
