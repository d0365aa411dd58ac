"""Markov chains over scenes, by Metropolis and Hastings' rule, for many frames in step.

Most steps move the values towards where a linear model of the frame puts them, with fresh randomness. If that
model were exact, every such step would be accepted. The others add or remove an object, or change its kind.
"""

from collections.abc import Iterator

import numpy as np

from eitrbf.models.shape_fit.posterior import Posterior, Trials
from eitrbf.physics.outlines import Scene
from eitrbf.seeds import log_uniform

_JUMP_EVERY = 4
_RENEW_EVERY = 100  # Steps after which the linear model is made anew, as it is after a jump.
_STRIDES = (0.05, 1.0)  # The share of the way to a fresh draw from the linear model that a step goes.
_ABSENT = 0.4  # The share of the jumps that remove an object.
_RESTYLE = 0.4  # The share of the changes of kind that keep all values that both kinds have.
_HOPELESS = 15.0  # A proposal whose log prior is so much lower is refused without a solve.


class Chains:
    """One from each of the `trials`. Chains that are `count` apart meet the same random numbers."""

    def __init__(self, posterior: Posterior, trials: Trials, rng: np.random.Generator, count: int) -> None:
        self._posterior = posterior
        self._trials = trials
        self._rng = rng
        self._count = count
        self._priors = posterior.log_prior(trials.kinds, trials.values)
        size = trials.values[0].size
        self._slopes = np.empty((len(trials), size, trials.residuals.shape[1]))
        self._roots = np.empty((len(trials), size, size))  # Of the linear model's covariance.
        self._gradients = np.empty((len(trials), size))  # In the units that those roots give.
        shares = np.sqrt(posterior.prior.shares)  # Rare kinds are tried more often than they occur.
        self._offers = np.append(_ABSENT, (1 - _ABSENT) * shares[1:] / shares[1:].sum())

    def run(self, steps: int, draws: int, settling: int = 0) -> Iterator[Scene]:
        """The chains' scenes at `draws` even times, after the first `settling` of the `steps`."""
        times = np.linspace(settling, steps, draws + 1)[1:].round().astype(int)
        step = 0
        for time in times:
            while step < time:
                if step % _RENEW_EVERY == 0:
                    self._linearise(np.arange(len(self._trials)))
                step += 1
                if step % _JUMP_EVERY:
                    self._drift()
                else:
                    self._jump()
            yield self._posterior.prior.scenes(self._trials.kinds, self._trials.values.copy())

    def _drift(self) -> None:
        trials = self._trials
        free = self._posterior.prior.free[trials.kinds].reshape(self._gradients.shape)
        strides = self._for_all(log_uniform(_STRIDES, (self._count, 1), self._rng))
        noise = self._for_all(self._rng.standard_normal((self._count, free.shape[1]))) * free
        sizes = np.sqrt(strides * (2 - strides))
        moves = sizes * noise - strides * self._gradients
        values = self._posterior.stepped(trials, np.matvec(self._roots, moves))
        rows, moved, priors = self._proposed(trials.kinds, values, free.any(axis=1))
        gradients = np.vecmat(self._posterior.gradient(moved, self._slopes[rows]), self._roots[rows])
        way_back = (strides[rows] * gradients - moves[rows]) / sizes[rows]
        odds = (np.vecdot(noise, noise)[rows] - np.vecdot(way_back, way_back)) / 2
        is_taken = self._decide(rows, moved, priors, odds)
        self._gradients[rows[is_taken]] = gradients[is_taken]

    def _jump(self) -> None:
        trials = self._trials
        prior = self._posterior.prior
        rng = self._rng
        places, columns = prior.shape
        at = np.arange(len(trials)), self._for_all(rng.integers(places, size=self._count))
        new_kinds = self._for_all(rng.choice(len(self._offers), self._count, p=self._offers))
        keeps = self._for_all(rng.random((self._count, 1)) < _RESTYLE)
        drawn = prior.draw(new_kinds, self._for_all(rng.standard_normal((self._count, columns))))
        old_kinds = trials.kinds[at]
        # An angle means something else to a polygon with other sides, but any angle is as likely as another.
        kept = keeps & prior.free[old_kinds] & prior.free[new_kinds]
        kinds = trials.kinds.copy()
        values = trials.values.copy()
        kinds[at] = new_kinds
        values[at] = np.where(kept, values[at], drawn)
        back, forth = (
            np.log(self._offers[each[at]]) + np.sum(prior.log_densities(each[at], own[at]) * ~kept, axis=1)
            for each, own in ((trials.kinds, trials.values), (kinds, values))
        )
        is_new = (kinds[at] != old_kinds) | (values[at] != trials.values[at]).any(axis=1)
        rows, moved, priors = self._proposed(kinds, values, is_new, back - forth)
        is_taken = self._decide(rows, moved, priors, (back - forth)[rows])
        if is_taken.any():
            self._linearise(rows[is_taken])

    def _proposed(
        self, kinds: np.ndarray, values: np.ndarray, is_new: np.ndarray, odds: np.ndarray | float = 0.0
    ) -> tuple[np.ndarray, Trials, np.ndarray]:
        """The chains whose proposals are worth a solve, those proposals, and their log priors."""
        priors = self._posterior.log_prior(kinds, values)
        rows = np.flatnonzero(is_new & (priors + odds > self._priors - _HOPELESS))
        return rows, self._posterior.tried(self._trials.frames[rows], kinds[rows], values[rows]), priors[rows]

    def _decide(self, rows: np.ndarray, moved: Trials, priors: np.ndarray, odds: np.ndarray) -> np.ndarray:
        """Which of the proposals are taken. `odds` are the log of the way back's chance over their own."""
        gains = moved.logs + priors - self._trials.logs[rows] - self._priors[rows]
        is_taken = gains + odds > -self._for_all(self._rng.exponential(size=self._count))[rows]
        self._trials[rows[is_taken]] = moved[is_taken]
        self._priors[rows[is_taken]] = priors[is_taken]
        return is_taken

    def _linearise(self, rows: np.ndarray) -> None:
        trials = self._trials[rows]
        slopes, curvature, _ = self._posterior.linearised(trials)
        self._slopes[rows] = slopes
        self._roots[rows] = np.linalg.inv(np.linalg.cholesky(curvature)).mT
        self._gradients[rows] = np.vecmat(self._posterior.gradient(trials, slopes), self._roots[rows])

    def _for_all(self, numbers: np.ndarray) -> np.ndarray:
        """From the first `count` chains to all."""
        return numbers[np.arange(len(self._trials)) % self._count]
