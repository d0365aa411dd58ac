"""A standing in sentences: which method is best, by how much, and how sure that is."""

from eitrbf.report import paper
from eitrbf.report.glossary import METRICS
from eitrbf.report.paired import Difference
from eitrbf.report.pooling import Pool
from eitrbf.report.standings import Standing
from eitrbf.report.table import number

_LEAST_P = 1e-12  # No t-test is to be believed further out.


def answer(standing: Standing) -> list[str]:
    bounds = [pool for pool in standing.shown if pool.is_bound and not pool.is_outdated]
    if not (bounds and standing.metric == "mse" and (limit := bounds[0].mean("mse", standing.split))):
        return _ranking(standing)
    if not standing.ranked:
        return [f"On {standing.place}, no method can expect an MSE below {number(limit)}."]
    best = standing.ranked[0]
    times = f"{standing.names[best]} has {_mean(standing, best) / limit:.2f} times that"
    return [*_ranking(standing), f"No method can expect an MSE below {number(limit)}, and {times}."]


def _ranking(standing: Standing) -> list[str]:
    ranked = standing.ranked
    if not ranked:
        return [f"On {standing.place}, no run of the current code has a score to rank."]
    names = standing.names
    best = ranked[0]
    metric = METRICS[standing.metric]
    value = f"{metric.term} {_value(standing, best)}"
    rivals = [pool for pool in ranked if pool.method != best.method]
    if not rivals and standing.is_unchosen(best):
        return [f"On {standing.place} there is no validation split, so no setting is named the best."]
    if not rivals:
        return [f"On {standing.place}, {names[best]} has {value}."]
    count = len({pool.method for pool in ranked})
    sentences = [f"On {standing.place}, {names[best]} ranks first of {count} methods, with {value}."]
    sentences.append(f"That is {_margin(standing, best, rivals[0])}.")
    if best.whole and rivals[0].whole:
        sentences.append("The values leave out seeds that other methods lack, but the test does not.")
    reference = standing.referee.reference(ranked)
    if reference is None or reference is best:
        return sentences
    place = ranked.index(reference)
    margins = [] if reference is rivals[0] else [_margin(standing, reference, best)]
    behind = [pool for pool in ranked[place:] if pool.method != reference.method]
    if behind:
        margins.append(_margin(standing, reference, behind[0]))
    if margins:
        own = f"{metric.term} of {_value(standing, reference)}"
        sentences.append(
            f"{names[reference]} is in place {place + 1}, and its {own} is {', and '.join(margins)}."
        )
    return sentences


def beside_the_paper(standing: Standing) -> list[str]:
    """Where the best of the paper's networks stands, unless the answer names it."""
    papers = next((pool for pool in standing.ranked if paper.is_paper_network(pool.settings)), None)
    if papers is None or papers in standing.ranked[:2]:
        return []
    value = f"{METRICS[standing.metric].term} {_value(standing, papers)}"
    return [f"The best of the paper's networks, {standing.names[papers]}, has {value}."]


def _mean(standing: Standing, pool: Pool) -> float:
    return pool.mean(standing.metric, standing.split) or 0.0


def _value(standing: Standing, pool: Pool) -> str:
    return number(_mean(standing, pool), METRICS[standing.metric].digits)


def _margin(standing: Standing, pool: Pool, other: Pool) -> str:
    """Such as "12% below noser's 0.000560, which is significant (...)".

    Its p is the table's if one of the two is what the table tests against.
    """
    referee = standing.referee
    reference = other if referee.reference(standing.ranked) is other else pool
    tests = referee.differences(standing.ranked, reference, standing.metric, standing.split)
    test = tests.get(other if reference is pool else pool)
    base = _mean(standing, other)
    gap = _mean(standing, pool) - base

    def size(difference: float) -> str:
        if METRICS[standing.metric].is_error and base:
            return f"{number(100 * difference / base, 2)}%"
        return number(difference, 2)

    relation = f"{size(abs(gap))} {'below' if gap < 0 else 'above'}" if gap else "equal to"
    words = f"{relation} the {_value(standing, other)} of {standing.names[other]}"
    if standing.is_unchosen(pool) or standing.is_unchosen(other):
        return f"{words}; but a setting was picked on these very frames, so that proves nothing"
    if test is None:
        return f"{words}; these runs kept too little to test that"
    verdict = "a significant difference" if test.is_significant else "which could be chance"
    return f"{words}, {verdict} (±{size(test.estimate.margin)} at 95%; {_evidence(test)})"


def _evidence(test: Difference) -> str:
    p = f"p < {_LEAST_P:g}" if test.p < _LEAST_P else f"p = {test.p:.2g}"
    return f"{p}, paired over {test.estimate.count} {test.unit}"
