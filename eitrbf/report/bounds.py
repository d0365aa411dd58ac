"""What the report says of the limit, which stands beside the methods."""

from collections.abc import Sequence

import numpy as np

from eitrbf.report.pooling import Estimate, Pool
from eitrbf.report.referee import Referee

_MIXED = 0.8  # Chains whose variance is a smaller share of their error have not seen all of the posterior.


def bound_note(pools: Sequence[Pool], referee: Referee) -> list[str]:
    """What it is and how sure it is, for the one of these with the most phantoms."""
    bounds = [pool for pool in pools if pool.is_bound and pool.mean("mse")]
    if not bounds:
        return []
    bound = max(bounds, key=lambda pool: pool.mean("frames") or 0)
    notes = ["The limit is the least MSE that any method can expect. It sees the truth, so it is not ranked."]
    found = [referee.by_phantom(run.run_id, "mse", "test", None) for run in bound.runs]
    errors = np.concatenate([[], *(each for each in found if each is not None)])
    if len(errors) > 1:
        mean = Estimate.of(errors.mean(), errors.std(ddof=1) / np.sqrt(len(errors)), len(errors))
        notes.append(
            f"On test it is good to ±{mean.margin / mean.mean:.0%} at 95%, from {len(errors)} phantoms."
        )
    mixing = (bound.mean("predicted_mse") or 0) / (bound.mean("mse") or 1)
    doubt = "" if mixing >= _MIXED else ", so it is probably too low: raise model.steps"
    return [*notes, f"Its chains' variance is {mixing:.0%} of its MSE, where full mixing gives 100%{doubt}."]
