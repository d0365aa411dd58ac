"""The least MSE that any method can expect: that of the posterior mean, with the true prior, physics and noise.

It is no method, since it sees the truth. A true phantom is an exact draw from its frame's posterior, so a Markov
chain may start there and needs no settling. The mean of one chain is drawn towards its start and is also off by
chance, and to first order these two errors of its MSE cancel.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from eitrbf.datasets.dataset import Block, Dataset
from eitrbf.datasets.settings import DataPlan, DataSettings
from eitrbf.errors import InputError
from eitrbf.models.method import Method
from eitrbf.models.shape_fit.chains import Chains
from eitrbf.models.shape_fit.finite_elements import FiniteElements
from eitrbf.models.shape_fit.learning import learn_prior
from eitrbf.models.shape_fit.likelihood import Likelihood
from eitrbf.models.shape_fit.posterior import Posterior
from eitrbf.models.shape_fit.prior import Prior
from eitrbf.phantoms.objects import as_scenes, from_phantoms
from eitrbf.seeds import generator
from eitrbf.threads import in_processes, row_blocks
from eitrbf.validation import Count, suggestion

_FAMILY = 20_000  # Fresh phantoms, from which the prior is learnt.
_FRAMES_AT_A_TIME = 50
_DRAWS = 200


@dataclass(eq=False, repr=False, kw_only=True)
class Limit(Method):
    """`conf/model/limit.yaml` explains the parameters."""

    steps: Count
    splits: Annotated[list[str], Field(min_length=1)] | None
    random_state: int

    def check(self, data: DataSettings, plan: DataPlan) -> None:
        if data.kind not in ("simulated", "tank") or getattr(data, "phantoms", None):
            raise InputError(
                "it needs to know how the phantoms and the noise are drawn, as on data=paper or tank"
            )
        for name in set(self.splits or ()) - set(plan.tests):
            raise InputError(f"model.splits: there is no split {name}. {suggestion(name, plan.tests)}")
        if self.splits and "test" not in self.splits:
            raise InputError("model.splits must include test")

    def fit(self, X: object, y: object) -> None:
        raise InputError("the limit sees the truth, so it cannot be fitted or be a part of another model")

    def scored_splits(self, dataset: Dataset) -> list[str]:
        wanted = self.splits or dataset.splits.keys() - {"train", "validation"}
        return [name for name in dataset.splits if name in wanted]


class Oracle:
    """The posterior means of one split's frames."""

    def __init__(self, limit: Limit, dataset: Dataset, name: str) -> None:
        self._limit = limit
        self._split = split = dataset.splits[name]
        assert split.draw is not None
        geometry = dataset.geometry
        self._physics = FiniteElements.of(
            geometry.simulator, dataset.instrument, geometry.image_mesh, dataset.quantity
        )
        self._truths = from_phantoms(split.phantoms[: dataset.measuring.subset])
        family = from_phantoms(split.draw(_FAMILY, generator(limit.random_state, "limit", "family")))
        # With the truths, so that the prior has every kind of theirs.
        self._prior, kinds = learn_prior(np.vstack([family, self._truths]), geometry.image_mesh)
        self._kinds = kinds[_FAMILY:]

    def estimate(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """The mean images and their variances, both (n, E)."""
        physics = self._physics
        if not block.level and not physics.instrument.model_error:  # An exact frame leaves nothing open.
            images = np.array(self._split.images[block.rows])
            return images, np.zeros(images.shape)
        truths = as_scenes(self._truths[block.rows])
        # The limit knows the very electrodes and mesh of each frame, so only the noise is carried over.
        exact = self._split.voltages[block.rows]
        frames = physics.frames(truths, exact) + block.frames - physics.instrument.scaling(exact)
        kinds = self._kinds[block.rows]
        tasks = []
        for rows in row_blocks(len(frames), _FRAMES_AT_A_TIME):
            rng = generator(self._limit.random_state, "limit", block.rows.start + rows.start)
            known = kinds[rows].copy(), truths.values[rows].copy(), block.level  # The chains change them.
            tasks.append((self._prior, physics, frames[rows], *known, self._limit.steps, rng))
        means, variances = zip(*in_processes(_moments, tasks, "Sampling"), strict=True)
        return np.vstack(means), np.vstack(variances)


def _moments(
    prior: Prior,
    physics: FiniteElements,
    frames: np.ndarray,
    kinds: np.ndarray,
    values: np.ndarray,
    level: float,
    steps: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    observations = [physics.observe(frame, np.zeros(len(frame), bool), level) for frame in frames]
    posterior = Posterior(prior, physics, Likelihood(observations, physics.empty))
    chains = Chains(posterior, posterior.tried(np.arange(len(frames)), kinds, values), rng, len(frames))
    sums = np.zeros((2, len(frames), len(physics.mesh.triangles)))
    for scenes in chains.run(steps, _DRAWS):
        images = physics.images(scenes)
        sums += images, images**2
    means, squares = sums / _DRAWS
    return means, (squares - means**2).clip(0)
