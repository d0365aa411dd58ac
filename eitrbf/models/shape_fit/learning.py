"""Learns the prior from the objects of the training scenes, and widens it to what those lack."""

from dataclasses import replace

import numpy as np
from scipy import special

from eitrbf.models.shape_fit.prior import SCORES, Prior
from eitrbf.models.shape_fit.room import Room
from eitrbf.phantoms.inclusions import SMOOTH
from eitrbf.phantoms.objects import LABEL, SIDES, TAGS, as_scenes, from_phantoms
from eitrbf.phantoms.tank import tank_phantoms
from eitrbf.physics.mesh import Mesh
from eitrbf.physics.outlines import (
    ANGLE,
    LOG_CONTRAST,
    LOG_RADIUS,
    METAL,
    MOST_SIDES,
    PLASTIC,
    STRETCH_X,
    STRETCH_Y,
    X,
    Y,
)
from eitrbf.physics.wall import Wall
from eitrbf.seeds import generator

_USUAL_PHANTOMS = 3000
# No training set shows the two outer quantiles on each side. They lie so many standard deviations beyond the others.
_TAILS = np.array([0.7, 2.0])
_APART = 0.02  # This much of a Gaussian keeps quantiles apart.
_LEAST_SPREAD = 0.01  # Of a log radius or contrast that the training set does not vary.
_FEW = 30  # A kind with fewer objects is at least _FEW_SPREAD wide in those two.
_FEW_SPREAD = 0.3
# What a test set may hold though the training set does not, each as a share of the scenes.
_NO_OBJECT = 0.01
_MORE_OBJECTS = (0.05, 0.002)  # One more than ever, and two.
_MOST_PLACES = 6
_NEW_SORT = 0.03
_USUAL_IN_NEW = 0.2  # The share of its objects that are of the usual kinds.
_STRETCH = 0.15  # The standard deviation of that of a new ellipse. Its axes then differ by about a half.


def usual_objects(mesh: Mesh) -> np.ndarray:
    """Those of simulated tanks. They stand in for a training set whose shapes are not known."""
    return from_phantoms(tank_phantoms(_USUAL_PHANTOMS, generator(0, "usual phantoms"), Wall.of_mesh(mesh)))


def learn_prior(objects: np.ndarray, mesh: Mesh) -> tuple[Prior, np.ndarray]:
    """For those of `phantoms/objects.py`, with the kind (n, K) of each."""
    is_present = objects[..., LABEL] > 0
    tags, found = np.unique(objects[is_present][:, :TAGS].astype(int), axis=0, return_inverse=True)
    tags = np.vstack([np.zeros(TAGS, int), tags])
    kinds = np.zeros(is_present.shape, int)
    kinds[is_present] = found + 1
    room = Room.of(mesh, as_scenes(objects))
    quantiles = np.zeros((len(tags), objects.shape[2] - TAGS, len(SCORES)))
    for kind in range(1, len(tags)):
        quantiles[kind] = _quantiles(objects[kinds == kind][:, TAGS:], tags[kind, SIDES], room.reach)

    is_smooth = (objects[..., SIDES] == SMOOTH).any(axis=1)
    kind_shares = []
    count_shares = []
    for sort in np.unique(is_smooth):
        of_sort = kinds[is_smooth == sort]
        present = of_sort[of_sort > 0]
        kind_shares.append(np.bincount(present, minlength=len(tags)) / len(present))
        count_shares.append(
            np.bincount((of_sort > 0).sum(axis=1), minlength=objects.shape[1] + 1) / len(kinds)
        )
    shares = np.array(kind_shares), np.array(count_shares)
    return Prior(tags[:, LABEL], tags[:, SIDES], quantiles, *shares, room), kinds


def _quantiles(values: np.ndarray, sides: int, reach: np.ndarray) -> np.ndarray:
    """(n, P) -> (P, scores)"""
    spreads = values.std(axis=0)
    always = [LOG_CONTRAST, LOG_RADIUS]
    spreads[always] = spreads[always].clip(_FEW_SPREAD if len(values) < _FEW else _LEAST_SPREAD)
    quantiles = values.mean(axis=0)[:, None] + spreads[:, None] * SCORES
    if len(values) >= _FEW:
        inner = slice(len(_TAILS), -len(_TAILS))
        seen = np.quantile(values, special.ndtr(SCORES[inner]), axis=0).T
        seen += _APART * (quantiles[:, inner] - seen)
        tails = spreads[:, None] * _TAILS
        quantiles = np.hstack([seen[:, :1] - tails[:, ::-1], seen, seen[:, -1:] + tails])
    quantiles[spreads == 0] = 0
    quantiles[[X, Y]] = np.linspace(-reach, reach, len(SCORES), axis=1)
    quantiles[ANGLE] = _angles(sides)
    return quantiles


def _angles(sides: int) -> np.ndarray:
    return np.linspace(0, 2 * np.pi / sides if sides > 0 else 0, len(SCORES))


def widened(prior: Prior) -> Prior:
    """With a small chance of fewer or more objects, of ellipses, of polygons, and of the other sign."""
    usual = np.flatnonzero(prior.kind_shares[0])
    labels = prior.labels[usual]
    sides = prior.sides[usual]
    quantiles = prior.quantiles[usual]
    shares = prior.kind_shares[0, usual]
    prior = replace(prior, count_shares=_more_counts(prior.count_shares))
    if not prior.free[usual[sides == 0], STRETCH_X].any():
        ellipses = quantiles.copy()
        ellipses[:, ANGLE] = 0
        ellipses[:, [STRETCH_X, STRETCH_Y]] = _STRETCH * SCORES
        prior = _with_sort(prior, labels, np.zeros_like(sides), ellipses, shares)
    if not (sides > 0).any():
        new_sides = np.arange(3, MOST_SIDES + 1).repeat(len(usual))
        copies = np.resize(np.arange(len(usual)), len(new_sides))
        polygons = quantiles[copies]
        polygons[:, ANGLE] = list(map(_angles, new_sides.tolist()))
        polygons[:, [STRETCH_X, STRETCH_Y]] = 0
        prior = _with_sort(prior, labels[copies], new_sides, polygons, shares[copies])
    if len(set(labels)) == 1:
        prior = _with_sort(prior, PLASTIC + METAL - labels, sides, quantiles, shares)
    return prior


def _more_counts(count_shares: np.ndarray) -> np.ndarray:
    most = np.flatnonzero(count_shares.sum(axis=0))[-1]
    more = _MORE_OBJECTS[: max(0, _MOST_PLACES - most)]
    shares = np.pad(count_shares[:, : most + 1], [(0, 0), (0, len(more))])
    # Where the largest count is rare itself, a larger one is rarer still.
    shares[0, most + 1 :] = 2 * shares[0, most] * np.array(more)
    shares[0] = np.where(shares[0] > 0, shares[0], _NO_OBJECT)
    return shares / shares.sum()


def _with_sort(
    prior: Prior,
    labels: np.ndarray,
    sides: np.ndarray,
    quantiles: np.ndarray,
    shares: np.ndarray,
) -> Prior:
    """A new sort of scene, which holds those new kinds among the usual ones."""
    kind_shares = np.pad(prior.kind_shares, [(0, 1), (0, len(labels))])
    kind_shares[-1] = _USUAL_IN_NEW * kind_shares[0]
    kind_shares[-1, -len(labels) :] = (1 - _USUAL_IN_NEW) * shares / shares.sum()
    count_shares = np.vstack([prior.count_shares, _NEW_SORT * prior.count_shares[0]])
    return Prior(
        np.append(prior.labels, labels),
        np.append(prior.sides, sides),
        np.vstack([prior.quantiles, quantiles]),
        kind_shares,
        count_shares / count_shares.sum(),
        prior.room,
    )
