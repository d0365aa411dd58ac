"""How likely a scene is before any measurement.

A scene has a few places for objects. Each holds a *kind*, such as a round conductor, and that kind's values.
Kind 0 is no object. The kinds of one scene come from one of several *sorts* of scene, and each value has a
distribution of its own.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from eitrbf.models.shape_fit.room import Room
from eitrbf.physics.outlines import ANGLE, Scene, X, Y

# A value's distribution is given by its quantiles at these standard normal scores.
SCORES = np.array([-8, -4, *np.linspace(-2.5, 2.5, 11), 4, 8])
FLAT = [X, Y, ANGLE]  # These are uniform between their first and last quantile.
LOG_ROOT_2PI = np.log(2 * np.pi) / 2
_EVEN_SCORES = special.ndtri((np.arange(200) + 0.5) / 200)


@dataclass(frozen=True, eq=False)
class Prior:
    """For Q kinds with P values, S sorts and K places. Methods take `kinds` (k, K) and `values` (k, K, P)."""

    labels: np.ndarray  # (Q,), and
    sides: np.ndarray  # (Q,): as in `Scene`
    quantiles: np.ndarray  # (Q, P, scores). They are all zero for a value that the kind does not have.
    kind_shares: np.ndarray  # (S, Q): of the objects in each sort of scene
    count_shares: np.ndarray  # (S, K + 1): of all scenes, by their sort and their number of objects
    room: Room

    @property
    def shape(self) -> tuple[int, int]:
        """(K, P)"""
        return self.count_shares.shape[1] - 1, self.quantiles.shape[1]

    @cached_property
    def free(self) -> np.ndarray:
        """(Q, P): the values that each kind has."""
        return np.ptp(self.quantiles, axis=2) > 0

    @cached_property
    def shares(self) -> np.ndarray:
        """(Q,): of all objects."""
        return self.count_shares.sum(axis=1) @ self.kind_shares

    @cached_property
    def gaussians(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of each value, both (Q, P). That of an absent value is 1."""
        kinds = np.arange(len(self.labels))
        draws = np.array([self.draw(kinds, np.full(self.shape[1], score)) for score in _EVEN_SCORES])
        return draws.mean(axis=0), np.where(self.free, draws.std(axis=0), 1)

    def scenes(self, kinds: np.ndarray, values: np.ndarray) -> Scene:
        return Scene(self.labels[kinds], self.sides[kinds], values)

    def draw(self, kinds: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The values (n, P) of objects of those kinds (n,), from standard normal numbers (n, P) or (P,)."""
        quantiles = self.quantiles[kinds]
        scores = np.broadcast_to(scores, quantiles.shape[:2])
        piece = (np.searchsorted(SCORES, scores) - 1).clip(0, len(SCORES) - 2)
        low, high = _ends(quantiles, piece)
        values = low + (high - low) * (scores - SCORES[piece]) / np.diff(SCORES)[piece]
        flat = quantiles[:, FLAT]
        values[:, FLAT] = flat[..., 0] + np.ptp(flat, axis=2) * special.ndtr(scores[:, FLAT])
        return values

    def log_densities(self, kinds: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Of each value as `draw` gives it, in the shape of `values`. It is 0 for an absent value."""
        free = self.free[kinds]
        *objects, columns = np.nonzero(free)
        quantiles = self.quantiles[kinds[tuple(objects)], columns]
        present = values[free]
        piece = (quantiles[:, 1:-1] < present[:, None]).sum(axis=1)
        low, high = _ends(quantiles, piece)
        slopes = np.diff(SCORES)[piece] / (high - low)
        scores = SCORES[piece] + slopes * (present - low)
        logs = np.zeros(values.shape)
        logs[free] = np.where(
            self._is_flat[columns],
            -np.log(quantiles[:, -1] - quantiles[:, 0]),
            np.log(slopes) - scores**2 / 2 - LOG_ROOT_2PI,
        )
        return logs

    def log_gaussians(self, kinds: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The same with each distribution but the flat ones taken as a Gaussian. Fits need it so smooth."""
        spreads = self.gaussians[1][kinds]
        widths = np.ptp(self.quantiles, axis=2) + ~self.free
        gaussian = -(self.pulls(kinds, values) ** 2) / 2 - np.log(spreads) - LOG_ROOT_2PI
        return np.where(self._is_flat, -np.log(widths)[kinds], gaussian) * self.free[kinds]

    def pulls(self, kinds: np.ndarray, values: np.ndarray) -> np.ndarray:
        """How many standard deviations each value is from the mean of that Gaussian. A flat one has none."""
        means, spreads = self.gaussians
        return (values - means[kinds]) / spreads[kinds] * ~self._is_flat

    def log_arrangement(self, kinds: np.ndarray, values: np.ndarray) -> np.ndarray:
        """(k,): what the log density of a scene has beside that of its values and its crowding.

        That is the chance of these kinds in these places, and the room that each object's size leaves its centre.
        """
        is_present = kinds > 0
        counts = is_present.sum(axis=1)
        shares = (
            np.where(is_present, self.kind_shares[:, kinds], 1).prod(axis=2) * self.count_shares[:, counts]
        )
        chances = shares.sum(axis=0) / special.comb(self.shape[0], counts)
        rooms = np.log(self.room.free_share(self.scenes(kinds, values))) * is_present
        with np.errstate(divide="ignore"):
            return np.log(chances) - rooms.sum(axis=1)

    @cached_property
    def _is_flat(self) -> np.ndarray:
        return np.isin(np.arange(self.shape[1]), FLAT)


def _ends(quantiles: np.ndarray, piece: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = (np.take_along_axis(quantiles, piece[..., None] + end, axis=-1)[..., 0] for end in (0, 1))
    return low, high
