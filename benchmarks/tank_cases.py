"""Simulated measurements with a known truth, made apart from the tanks that methods train on.

They share only the forward solver. The mesh is finer, the objects are drawn another way, and half of the cases
have a fault, or objects of a kind that is rare or absent in training.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from eitrbf import Electrodes, ForwardModel, Mesh, ring_with_electrodes, skip_protocol

PROTOCOL = skip_protocol(16)
_RINGS = 48
_TANKS = 12  # Each has its own width and places of electrodes.
_NOISE = (0.0003, 0.02)
_GAP = 0.05  # Between two objects, and to the wall.


@dataclass(frozen=True)
class Thing:
    centre: complex
    reach: float
    conductivity: float
    share: Callable[[np.ndarray], np.ndarray]  # From 0 to 1, at points that are relative to the centre.


@dataclass
class Case:
    kind: str
    things: list[Thing]
    frame: np.ndarray = field(init=False)
    reference: np.ndarray = field(init=False)


def conductivity_at(points, things):
    """For points x + iy."""
    values = np.ones(points.shape)
    for thing in things:
        values *= thing.conductivity ** thing.share(points - thing.centre).astype(float)
    return values


def draw_case(kind, rng):
    case = Case(kind, OBJECTS.get(kind, _rods)(rng))
    model = _tank(rng.integers(_TANKS))
    if kind == "body not round":
        model = _deformed(model, rng)
    contact = 10 ** rng.uniform(-2.3, -0.7) * rng.lognormal(0, 0.3, 16)
    in_reference = (
        _placed([_disc(rng.uniform(0.15, 0.3), _solid(rng))], rng) if kind == "object in reference" else []
    )
    points = model.mesh.centroids @ [1, 1j]
    filled = _moved(model, rng) if kind == "electrode moved" else model
    gains = rng.lognormal(0, 0.02, len(PROTOCOL))
    noise = rng.uniform(0.04, 0.2) if kind == "heavy noise" else np.exp(rng.uniform(*np.log(_NOISE)))

    def measured(solver, things, fault):
        voltages = solver.voltages(conductivity_at(points, things), contact * rng.lognormal(0, 0.03, 16))
        return fault(voltages) * gains * rng.normal(1, noise, len(PROTOCOL))

    in_frame, in_empty = _faults(kind, rng)
    case.frame = measured(filled, case.things, in_frame)
    case.reference = measured(model, in_reference, in_empty)
    return case


@cache
def _tank(number):
    rng = np.random.default_rng(number)
    body = ring_with_electrodes(_RINGS, 16, rng.uniform(4, 12), shifts=rng.normal(0, 0.4, 16))
    return ForwardModel(*body, PROTOCOL)


def _with_nodes(model, nodes):
    mesh = Mesh(np.column_stack([nodes.real, nodes.imag]), model.mesh.triangles)
    return ForwardModel(mesh, Electrodes(model.electrodes.electrode_nodes, 0.01), PROTOCOL)


def _deformed(model, rng):
    """Oval, or with three or four bulges."""
    nodes = model.mesh.nodes @ [1, 1j]
    bulges = rng.choice([2, 2, 3, 4])
    depth = rng.uniform(0.1, 0.5) / bulges * np.abs(nodes) ** 2
    return _with_nodes(model, nodes * (1 + depth * np.cos(bulges * np.angle(nodes) + rng.uniform(0, 7))))


def _moved(model, rng):
    """One electrode slides by up to four degrees."""
    nodes = model.mesh.nodes @ [1, 1j]
    place = 1j * np.exp(-2j * np.pi * rng.integers(16) / 16)
    turn = np.radians(rng.uniform(1, 4)) * np.exp(-((np.abs(nodes - place) / 0.2) ** 4))
    return _with_nodes(model, nodes * np.exp(1j * turn))


def _faults(kind, rng):
    """What happens to the frame's voltages, and to the reference's."""
    electrodes = rng.choice(16, 2, replace=False)
    if rng.random() < 0.6:
        electrodes[1] = (electrodes[0] + 1) % 16
    reads = PROTOCOL.sense[:, electrodes[0]] != 0
    touches = reads | (PROTOCOL.driven[:, electrodes[0]] != 0)
    channels = reads if rng.random() < 0.5 else touches
    rail = rng.uniform(1, 4)

    def sound(voltages):
        return voltages

    fault = {
        "leads swapped": lambda voltages: _with_swapped_leads(voltages, electrodes),
        "electrode saturated": lambda voltages: np.where(channels, rail * np.median(voltages) * 5, voltages),
        "electrode loose": lambda voltages: np.where(touches, voltages * rng.normal(1, 0.5, 208), voltages),
    }.get(kind, sound)
    return [(fault, fault), (fault, fault), (fault, sound), (sound, fault)][rng.integers(4)]


def _with_swapped_leads(voltages, electrodes):
    """By superposition: the adjacent pattern fixes every value that four separate electrodes can give."""
    wiring = np.arange(16)
    wiring[electrodes] = electrodes[::-1]
    first, second = np.triu_indices(16, 1)

    def design(sense, driven):
        return sense[:, first] * driven[:, second] + sense[:, second] * driven[:, first]

    resistances = np.linalg.lstsq(design(PROTOCOL.sense, PROTOCOL.driven), voltages)[0]
    return design(PROTOCOL.sense[:, wiring], PROTOCOL.driven[:, wiring]) @ resistances


def _solid(rng):
    return rng.choice([0.005, 200.0])


def _disc(radius, conductivity):
    return Thing(0, radius, conductivity, lambda points: np.abs(points) < radius)


def _placed(things, rng, gap=_GAP):
    """At random places, apart and clear of the wall."""
    while True:
        placed = []
        for thing in things:
            centre = (1 - gap - thing.reach) * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
            placed.append(Thing(centre, thing.reach, thing.conductivity, thing.share))
        pairs = [(one, other) for index, one in enumerate(placed) for other in placed[:index]]
        if all(abs(one.centre - other.centre) > one.reach + other.reach + gap for one, other in pairs):
            return placed


def _rods(rng):
    count = rng.choice([1, 2, 3], p=[0.45, 0.4, 0.15])
    return _placed([_disc(rng.uniform(0.1, 0.3), _solid(rng)) for _ in range(count)], rng)


def _gel(rng):
    return _placed([_disc(rng.uniform(0.2, 0.4), rng.uniform(1.3, 3) ** rng.choice([-1, 1]))], rng)


def _large(rng):
    return _placed([_disc(rng.uniform(0.4, 0.75), rng.choice([0.005, 0.005, 200]))], rng)


def _smooth(rng):
    width = rng.uniform(0.2, 0.45)
    peak = rng.uniform(1.1, 2.5) ** rng.choice([-1, 1])
    return _placed([Thing(0, width, peak, lambda points: np.exp(-0.5 * np.abs(points / width) ** 2))], rng)


def _faint(rng):
    if rng.random() < 0.5:
        return _placed([_disc(rng.uniform(0.04, 0.08), _solid(rng))], rng)
    return _placed([_disc(rng.uniform(0.15, 0.3), rng.uniform(1.03, 1.2) ** rng.choice([-1, 1]))], rng)


def _bar(rng):
    length = rng.uniform(0.35, 0.7)
    turn = np.exp(2j * np.pi * rng.random())

    def inside(points):
        return (np.abs((points * turn).real) < length) & (np.abs((points * turn).imag) < 0.06)

    return _placed([Thing(0, length, _solid(rng), inside)], rng)


def _crowd(rng):
    return _placed([_disc(rng.uniform(0.08, 0.18), _solid(rng)) for _ in range(rng.integers(4, 7))], rng)


def _close_pair(rng):
    radius = rng.uniform(0.1, 0.2)
    apart = (radius + rng.uniform(0.02, 0.1)) * np.exp(2j * np.pi * rng.random())
    (middle,) = _placed([_disc(radius + abs(apart), 1)], rng)
    disc = _disc(radius, _solid(rng))
    return [Thing(middle.centre + side * apart, radius, disc.conductivity, disc.share) for side in (-1, 1)]


def _at_the_wall(rng):
    disc = _disc(rng.uniform(0.08, 0.25), _solid(rng))
    centre = (rng.uniform(0.97, 1.03) - disc.reach) * np.exp(2j * np.pi * rng.random())
    return [Thing(centre, disc.reach, disc.conductivity, disc.share)]


USUAL = {"rods": _rods, "gel": _gel, "large": _large, "smooth": _smooth}
UNUSUAL = {
    "faint": _faint,
    "bar": _bar,
    "crowd": _crowd,
    "close pair": _close_pair,
    "at the wall": _at_the_wall,
}
OBJECTS = USUAL | UNUSUAL
FAULTS = (
    "leads swapped",
    "electrode saturated",
    "electrode loose",
    "electrode moved",
    "body not round",
    "object in reference",
    "heavy noise",
)
