"""Paired tests between two methods that were scored on the same phantoms and noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr

from eitrbf.report.pooling import Estimate

SIGNIFICANT = 0.05
LEAST_SEEDS = 3  # With two, a t-test could show next to nothing.


@dataclass(frozen=True)
class Difference:
    estimate: Estimate  # Of one method's value less the other's.
    p: float
    unit: str  # What was paired: "seeds", "phantoms" or "cases".

    @property
    def is_significant(self) -> bool:
        return self.p < SIGNIFICANT


def t_test(differences: np.ndarray, unit: str) -> Difference | None:
    """Student's, two-sided. Pairs with NaN are left out, and there is no test of fewer than two."""
    differences = differences[np.isfinite(differences)]
    count = len(differences)
    if count < 2:
        return None
    mean = float(differences.mean())
    error = float(differences.std(ddof=1)) / count**0.5
    p = float(2 * stdtr(count - 1, -abs(mean) / error)) if error else float(mean == 0)
    return Difference(Estimate.of(mean, error, count), p, unit)


def weakest(tests: Sequence[Difference | None]) -> Difference | None:
    """A lead must outlast both another draw of phantoms and another training, so the larger p counts."""
    return max(filter(None, tests), key=lambda test: test.p, default=None)


def corrected[Key](tests: Mapping[Key, Difference]) -> dict[Key, Difference]:
    """Holm's correction for making all of these tests."""
    found = {}
    p = 0.0
    for done, (key, test) in enumerate(sorted(tests.items(), key=lambda item: item[1].p)):
        p = max(p, min(1.0, (len(tests) - done) * test.p))
        found[key] = replace(test, p=p)
    return found
