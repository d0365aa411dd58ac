"""What a user states of a set-up, and the body with electrodes that follows from it."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from eitrbf.errors import InputError
from eitrbf.physics.electrodes import Electrodes
from eitrbf.physics.empty_body import EmptyBody, empty_body
from eitrbf.physics.forward import ForwardModel
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.meshing import wall_mesh
from eitrbf.physics.protocol import Protocol, skip_protocol
from eitrbf.physics.rings import ring_mesh, ring_with_electrodes
from eitrbf.physics.wall import Wall

ELECTRODE_LIMITS = (6, 64)
_USUAL_COVER = 1 / 3  # The share of the spacing under an electrode, where its width is not given.
_MOST_COVER = 0.95
_MOST_SHIFT = 0.4  # Of the gap to the nearest electrode, which may come as far towards it.
_LEAST_WIDTH = 0.1  # Degrees.
_OFF_THE_WALL = 0.04  # In radii. A place from a sketch is not exact.
CONTACT_IMPEDANCE = 0.03  # A usual one, for a conductivity and a radius of 1.
_ROUGH_RINGS = 16


@dataclass(frozen=True, eq=False)
class Body:
    """Both arrays are (L,), in degrees. With no wall it is the unit disc with an even ring of like electrodes."""

    wall: Wall | None
    middles: np.ndarray
    widths: np.ndarray

    def __len__(self) -> int:
        return len(self.middles)

    @property
    def places(self) -> np.ndarray:
        """(L, 2): the electrodes' middles."""
        return self.points_at(self.middles)

    @property
    def spans(self) -> np.ndarray:
        """(L, 2): where each electrode begins and ends, in degrees."""
        return self.middles[:, None] + self.widths[:, None] * [-0.5, 0.5]

    def points_at(self, degrees: np.ndarray) -> np.ndarray:
        if self.wall:
            return self.wall.points_at(degrees)
        return np.column_stack([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])

    def in_units(self, points: np.ndarray) -> np.ndarray:
        """From radii to the user's unit."""
        return self.wall.in_units(points) if self.wall else points

    @cached_property
    def spacings(self) -> np.ndarray:
        """(L, L): the degrees between the middles of each two electrodes, and infinity for one with itself."""
        apart = np.abs((self.middles[:, None] - self.middles + 180) % 360 - 180)
        return np.where(np.eye(len(self), dtype=bool), np.inf, apart)

    @property
    def covers(self) -> np.ndarray:
        """(L, L): the share of that way which is under the two. At 1 they touch."""
        return (self.widths[:, None] + self.widths) / 2 / np.maximum(self.spacings, 1e-9)

    def varied(self, width_factor: float, shifts: np.ndarray) -> Self:
        """With its electrodes wider and moved by `shifts` (L,) degrees, as far as they can be without touching."""
        widened = replace(self, widths=self.widths * min(width_factor, _MOST_COVER / self.covers.max()))
        slack = _MOST_SHIFT * widened.gaps
        return replace(widened, middles=self.middles + shifts.clip(-slack, slack))

    @property
    def gaps(self) -> np.ndarray:
        """(L,): the degrees of bare wall between each electrode and the nearest."""
        return (self.spacings - (self.widths[:, None] + self.widths) / 2).min(axis=1)

    def mesh(self, rings: int) -> Mesh:
        """For images. It does not depend on the electrodes."""
        return wall_mesh(self.wall, rings, np.empty((0, 2)))[0] if self.wall else ring_mesh(rings)

    def with_electrodes(self, rings: int, contact_impedance: float) -> tuple[Mesh, Electrodes]:
        if self.wall:
            mesh, nodes = wall_mesh(self.wall, rings, self.spans)
            return mesh, Electrodes(nodes, contact_impedance)
        shifts = self.middles - 360 * np.arange(len(self)) / len(self)
        return ring_with_electrodes(rings, len(self), self.widths[0], contact_impedance, shifts=shifts)


@dataclass(frozen=True, eq=False)
class Sensor:
    """What is None is as usual: a disc, an even ring from the top and clockwise, and pairs with a fixed skip."""

    wall: Wall | None = None
    places: np.ndarray | None = None  # (L, 2) or (L, 3): x, y and perhaps the width, in the user's unit.
    protocol: Protocol | None = None

    def __post_init__(self) -> None:
        least, most = ELECTRODE_LIMITS
        if self.electrodes is not None and not least <= self.electrodes <= most:
            raise InputError(f"there are {self.electrodes} electrodes, and {least} to {most} are possible")
        if self.protocol and len(self.protocol.currents) != self.electrodes:
            raise InputError(
                f"the protocol is for {len(self.protocol.currents)} electrodes, but {self.electrodes} have a place"
            )
        if self.electrodes is not None:
            self.body(self.electrodes)  # Names a misplaced electrode at once.

    @property
    def electrodes(self) -> int | None:
        """Their number, if it is stated."""
        if self.places is not None:
            return len(self.places)
        return len(self.protocol.currents) if self.protocol else None

    @property
    def is_ring(self) -> bool:
        return self.wall is None and self.places is None

    @property
    def is_usual(self) -> bool:
        return self.is_ring and self.protocol is None

    @property
    def has_widths(self) -> bool:
        return self.places is not None and self.places.shape[1] == 3

    @property
    def key(self) -> list:
        """Tells sensors apart, as JSON can."""
        wall = [*self.wall.loops, self.wall.centre, self.wall.radius] if self.wall else []
        arrays = [np.asarray(part).tolist() for part in (*wall, self.places)]
        return [*arrays, self.protocol.key if self.protocol else None]

    def evenly(self, count: int, clockwise: bool, first: float = 0.0) -> Self:
        """With an even ring on its wall. Electrode 1 lies `first` spacings past the top."""
        assert self.wall is not None
        degrees = (1 if clockwise else -1) * 360 * (first + np.arange(count)) / count
        return replace(self, places=self.wall.in_units(self.wall.points_at(degrees)))

    def body(self, count: int, width: float | None = None) -> Body:
        """With so many electrodes, and `width` degrees wide, where the places do not say."""
        wall = self.wall
        middles = 360 * np.arange(count) / count
        if self.places is not None:
            wall = wall or _circle_through(self.places[:, :2])
            middles = _on_the_wall(self.places[:, :2], wall, is_stated=self.wall is not None)
        body = Body(wall, middles, np.full(len(middles), width or 0.0))
        if wall and self.places is not None and self.has_widths:
            body = replace(body, widths=360 * self.places[:, 2] / (wall.radius * wall.length))
        elif width is None:
            body = replace(body, widths=np.minimum(_USUAL_COVER * 360 / count, body.spacings.min(axis=1) / 2))
        _check_widths(body)
        return body


@lru_cache(maxsize=16)
def rough_body(sensor: Sensor, count: int) -> EmptyBody | None:
    """Good enough to tell a right reading of a file from a wrong one. None for the ideal disc."""
    if sensor.is_usual:
        return None
    protocol = sensor.protocol.only_trusted() if sensor.protocol else skip_protocol(count)
    parts = sensor.body(count).with_electrodes(max(_ROUGH_RINGS, count), CONTACT_IMPEDANCE)
    return empty_body(ForwardModel(*parts, protocol), sensor.is_ring)


def _circle_through(places: np.ndarray) -> Wall:
    """By least squares, as |p|² = 2 p·centre + a constant."""
    offsets = places - places.mean(axis=0)
    design = np.column_stack([2 * offsets, np.ones(len(places))])
    centre = places.mean(axis=0) + np.linalg.lstsq(design, np.vecdot(offsets, offsets))[0][:2]
    radius = float(np.median(np.linalg.norm(places - centre, axis=1)))
    if not radius:
        raise InputError("the electrodes all have one place")
    return Wall.circle(centre, radius)


def _on_the_wall(places: np.ndarray, wall: Wall, is_stated: bool) -> np.ndarray:
    """(L,), in degrees."""
    degrees = wall.degrees_of(wall.in_radii(places))
    distances = np.linalg.norm(wall.in_units(wall.points_at(degrees)) - places, axis=1)
    worst = distances.argmax()
    if distances[worst] > _OFF_THE_WALL * wall.radius:
        x, y = places[worst]
        where = "the outer wall" if is_stated else "the circle through the electrodes"
        advice = (
            "Give both in one unit, from one origin and with y up"
            if is_stated
            else "A body that is no disc needs its outline"
        )
        raise InputError(
            f"electrode {worst + 1} at ({x:g}, {y:g}) is {distances[worst]:.3g} off {where}, where "
            f"{_OFF_THE_WALL * wall.radius:.3g} is allowed. {advice}"
        )
    return degrees


def _check_widths(body: Body) -> None:
    one, other = np.unravel_index(body.covers.argmax(), body.covers.shape)
    if body.covers.max() >= 1 or not body.spacings.min():
        raise InputError(
            f"electrodes {one + 1} and {other + 1} overlap or touch. Check their places and widths"
        )
    if not body.widths.min() >= _LEAST_WIDTH:
        raise InputError(
            f"electrode {body.widths.argmin() + 1} covers {body.widths.min():.2g}° of the wall's 360°, and "
            f"{_LEAST_WIDTH}° is the least. Check its width, and its distance from the next"
        )


USUAL_SENSOR = Sensor()
