"""Allows for a frame that does not come from the simulator's own mesh.

A triangle that a good conductor only touches conducts well, so the mesh makes such objects act larger than they are.
That error has a known sign and size. It is the difference between a much finer mesh and the simulator's.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from eitrbf.models.shape_fit.fit import Fit, fit_scenes, origins
from eitrbf.models.shape_fit.posterior import Posterior

_CHANCE = 0.15  # That a frame has this error, before it is seen.


def expected_mesh_errors(posterior: Posterior, best: list[Fit]) -> tuple[np.ndarray, np.ndarray]:
    """For each frame and its `best` fit: the error (n, S) times its chance, and that chance (n,)."""
    frames, kinds, values = origins(best)
    errors = posterior.physics.mesh_errors(posterior.prior.scenes(kinds, values))
    if not errors.any():
        return errors, np.zeros(len(best))
    finer = replace(posterior, likelihood=posterior.likelihood.with_errors(errors))
    fits = fit_scenes(finer, finer.tried(frames, kinds, values), np.full(len(best), -np.inf))
    gains = np.array([fit.log_evidence - old.log_evidence for fit, old in zip(fits, best, strict=True)])
    chances = expit(logit(_CHANCE) + gains)
    return chances[:, None] * errors, chances
