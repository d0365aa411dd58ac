"""How a body with nothing in it responds, under any protocol. Measured frames are judged against this."""

from dataclasses import dataclass
from functools import cache, lru_cache, reduce

import numpy as np

from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.protocol import Protocol

# Of the points, in radii.
_SPACING = 0.06
_CLEARANCE = 0.08  # From the wall.


@dataclass(frozen=True, eq=False)
class EmptyBody:
    """The last two are as `ForwardModel.unit_responses` gives them."""

    points: np.ndarray  # (P,), as x + iy: evenly spread, and clear of the wall
    fields: np.ndarray  # (components, L, P)
    resistances: np.ndarray  # (L, L)

    def frame(self, protocol: Protocol) -> np.ndarray:
        """(M,): the voltages."""
        return np.vecdot(protocol.sense @ self.resistances, protocol.driven)

    def sensitivity(self, protocol: Protocol) -> np.ndarray:
        """(M, P): dV/dσ for each unit of area at the points, which is −∇u_drive · ∇u_pair."""
        return -reduce(np.add, ((protocol.driven @ each) * (protocol.sense @ each) for each in self.fields))


@cache
def ideal_disc(count: int) -> EmptyBody:
    """The unit disc with so many point electrodes, clockwise from the top, in closed form."""
    steps = _SPACING * np.arange(-round(1 / _SPACING), round(1 / _SPACING) + 1)
    points = (steps + 1j * steps[:, None]).ravel()
    return disc_at(points[np.abs(points) <= 1 - _CLEARANCE], count)


def disc_at(points: np.ndarray, count: int) -> EmptyBody:
    """A unit current at the point e of the wall gives the potential −ln|z − e| / π.

    Pairs that touch a driven electrode have no finite voltage here, and their values mean nothing.
    """
    places = 1j * np.exp(-2j * np.pi * np.arange(count) / count)
    fields = 1 / (np.pi * (points - places[:, None]))
    resistances = -np.log(np.abs(places[:, None] - places) + np.eye(count)) / np.pi
    return EmptyBody(points, np.array([fields.real, fields.imag]), resistances)


@lru_cache(maxsize=8)
def empty_body(model: ForwardModel, is_disc: bool) -> EmptyBody:
    """By the model's finite elements, unless the ideal disc describes it."""
    if is_disc and model.protocol.undriven.all():
        return ideal_disc(len(model.electrodes))
    mesh = model.mesh
    centroids = mesh.centroids @ [1, 1j]
    wall = mesh.nodes[np.unique(mesh.boundary[0])] @ [1, 1j]
    depths = np.abs(centroids[:, None] - wall).min(axis=1)
    (clear,) = np.nonzero(depths >= min(_CLEARANCE, depths.max() / 2))
    _, one_a_cell = np.unique((centroids[clear] / _SPACING).round(), return_index=True)
    fields, resistances = model.unit_responses(np.ones(len(centroids)))
    return EmptyBody(centroids[clear[one_a_cell]], fields[..., clear[one_a_cell]], resistances)
