"""Which runs can stand in one ranking."""

from collections.abc import Iterator

from eitrbf.report.labels import FURTHER_SPLITS, what_is_scored
from eitrbf.report.pooling import Pool, grouped


def comparable(pools: list[Pool]) -> Iterator[list[Pool]]:
    """Groups with one test. A pool with more seeds than a group's also joins it, with those seeds alone."""
    for alike in grouped(pools, lambda pool: what_is_scored(pool.settings)):
        if not alike[0].levels:
            yield alike
            continue
        own_seeds = {frozenset(pool.seeds) for pool in alike}
        shared = frozenset.intersection(*own_seeds)
        for seeds in sorted(filter(None, {*own_seeds, shared}), key=sorted):
            members = [pool.on_seeds(seeds) for pool in alike if seeds <= set(pool.seeds)]
            # Further splits change nothing in this one.
            twins = grouped(
                members, lambda pool: [pool.method, pool.settings | dict.fromkeys(FURTHER_SPLITS)]
            )
            yield [min(same, key=lambda pool: (pool.is_outdated, -len(pool.splits))) for same in twins]
