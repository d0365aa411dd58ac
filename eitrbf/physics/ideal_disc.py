"""A uniform unit disc with point electrodes, clockwise from the top, in closed form.

A unit current at the point e of the wall gives the potential −ln|z − e| / π. Pairs that touch a driven
electrode have no finite voltage here, and their values mean nothing.
"""

from functools import lru_cache

import numpy as np

from eitrbf.arrays import frozen
from eitrbf.physics.protocol import Protocol


def electrode_places(count: int) -> np.ndarray:
    """(L,), as x + iy."""
    return 1j * np.exp(-2j * np.pi * np.arange(count) / count)


def disc_resistances(count: int) -> np.ndarray:
    """(L, L): the potential of each electrode under a unit current into each other one."""
    places = electrode_places(count)
    return -np.log(np.abs(places[:, None] - places) + np.eye(count)) / np.pi


@lru_cache(maxsize=256)  # Guessing a file's layout asks for it hundreds of times.
def disc_frame(protocol: Protocol) -> np.ndarray:
    """(M,): the voltages at conductivity 1."""
    potentials = disc_resistances(len(protocol.currents)) @ protocol.currents
    return frozen(np.vecdot(protocol.sense, potentials.T[protocol.drive]))


def disc_sensitivity(protocol: Protocol, points: np.ndarray) -> np.ndarray:
    """(M, P): dV/dσ for each unit of area at the points x + iy (P,), which is −∇u_drive · ∇u_pair."""
    fields = 1 / (np.pi * (points - electrode_places(len(protocol.currents))[:, None]))
    return -((protocol.driven @ fields) * (protocol.sense @ fields).conj()).real


def disc_points(spacing: float, radius: float) -> np.ndarray:
    """A square grid within the radius, as x + iy."""
    steps = spacing * np.arange(-round(1 / spacing), round(1 / spacing) + 1)
    points = (steps + 1j * steps[:, None]).ravel()
    return points[np.abs(points) <= radius]
