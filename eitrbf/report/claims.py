"""The paper's conclusions, each computed from the runs. Every threshold is printed with its figure."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean

from eitrbf.report.evidence import (
    NOT_REPRODUCED,
    REPRODUCED,
    UNCLEAR,
    Evidence,
    Finding,
    NoRunsError,
    difference,
    judge,
    paired,
    ratio,
    shown,
)
from eitrbf.report.paper import LEVELS, NAMES
from eitrbf.report.pooling import BySeed, Pool

Findings = Iterator[Finding]
_PENALTIES = ("tikhonov", "lasso", "enet")
_ALIKE = 0.05  # A gap in R².
_NEAR_CONSTANT = 0.7  # A method with this share of the constant predictor's MSE has learnt little.


def _r2(pool: Pool, split: str = "test", level: float = 0.0) -> BySeed:
    return pool.values("r2", split, level)


def _near_constant(name: str, pool: Pool, level: float, consequence: str) -> Findings:
    share = ratio(pool.values("mse", level=level), pool.values("constant_mse", level=level))
    if fmean(share.values()) >= _NEAR_CONSTANT:
        yield Finding(f"{name} has {shown(share)} times the MSE of the constant predictor, so {consequence}")


def _listed(what: str, by_reg: dict[str, BySeed]) -> Finding:
    return Finding(f"{what}: " + ", ".join(f"{NAMES[reg]} {shown(values)}" for reg, values in by_reg.items()))


def r2_picks_k(runs: Evidence, auto: bool) -> Findings:
    scores = {k: _r2(pool) for k, pool in runs.along("k", "none", 3).items()}
    best = max(scores, key=lambda k: fmean(scores[k].values()))
    yield Finding(
        f"The test R² of rbf-none peaks at k = {best}, with {shown(scores[best])}. The paper takes k = 300"
    )
    for end in (min(scores), max(scores)):
        yield judge(f"At k = {end} it is FIGURE lower", difference(scores[best], scores[end]), 0.02, 0.005)


def tikhonov_cures_overfitting(runs: Evidence, auto: bool) -> Findings:
    k, plain = max(runs.along("k", "none", 2).items())
    penalised = runs.one("tikhonov", auto=auto, k=k)
    plain_gap, gap = (difference(_r2(pool, "train"), _r2(pool)) for pool in (plain, penalised))
    yield judge(
        f"At k = {k}, the R² of rbf-none is FIGURE higher on train than on test", plain_gap, 0.1, 0.02
    )
    yield judge("The gap of rbf-tikhonov is FIGURE times as wide", ratio(gap, plain_gap), 0.5, 0.9)
    yield judge("Its test R² is FIGURE higher", difference(_r2(penalised), _r2(plain)), 0.02, 0)


def _both_widths(runs: Evidence, reg: str, noise: float, b: float, levels: list[float]) -> tuple[Pool, Pool]:
    """The fixed width, and variable ones scaled by b, with λ found in the same way."""
    variable = runs.one(reg, width="variable", b=b, noise=noise, levels=levels)
    auto = variable.settings.get("lam") == "auto"
    return runs.one(reg, auto=auto, noise=noise, levels=variable.levels), variable


def _width_gap(runs: Evidence, reg: str, noise: float, b: float) -> tuple[BySeed, BySeed, BySeed]:
    """Test R² of both widths at the training noise, and how far apart they are."""
    fixed, variable = (_r2(pool, level=noise) for pool in _both_widths(runs, reg, noise, b, [noise]))
    return fixed, variable, paired(lambda first, second: abs(first - second), fixed, variable)


def _matching_scale(runs: Evidence, cases: list[tuple[str, float]]) -> float | None:
    """The least b at which variable widths score as the fixed one does, for each penalty and noise."""
    for b in runs.along("b", "none", 1, width="variable"):
        with suppress(NoRunsError):
            if all(fmean(_width_gap(runs, reg, noise, b)[2].values()) <= _ALIKE for reg, noise in cases):
                return b
    return None


def widths_alike(runs: Evidence, auto: bool) -> Findings:
    cases = [(reg, noise) for noise in (0.0, 0.04) for reg in ("none", "tikhonov")]
    for reg, noise in cases:
        fixed, variable, gap = _width_gap(runs, reg, noise, b=1)
        scores = f"a test R² of {shown(fixed)} with a fixed width and {shown(variable)} with variable ones"
        yield judge(f"At {noise:.0%} noise, {NAMES[reg]} has {scores}, a gap of FIGURE", gap, _ALIKE, 0.1)
    scale = _matching_scale(runs, cases)
    if scale is None:
        yield Finding("It holds at no scale b of the variable widths that was run")
    elif scale != 1:
        gap = max(
            (_width_gap(runs, *case, scale)[2] for case in cases), key=lambda each: fmean(each.values())
        )
        yield Finding(
            f"It holds once the variable widths are scaled by b = {scale:g}: the largest gap is {shown(gap)}"
        )


def variable_width_fails(runs: Evidence, auto: bool) -> Findings:
    """To fail across noise levels, a network must first work at its own."""

    def over_fixed(reg: str, b: float) -> tuple[BySeed, BySeed]:
        """Variable width's MSE over fixed width's at 4%, and the same for its growth from 4% to 6%."""
        fixed, variable = _both_widths(runs, reg, 0.04, b, [0.04, 0.06])
        own, other = (
            ratio(variable.values("mse", level=p), fixed.values("mse", level=p)) for p in (0.04, 0.06)
        )
        return own, ratio(other, own)

    for reg in ("none", "tikhonov"):
        own, growth = over_fixed(reg, 1)
        yield judge(
            f"Trained and tested at 4% noise, {NAMES[reg]} has FIGURE times the MSE with variable widths that it has "
            "with a fixed one",
            own,
            1.25,
            1.5,
        )
        yield judge("From 4% to 6% noise, that ratio grows by a factor of FIGURE", growth, 1.2, 1.05)
        with suppress(NoRunsError):
            if (scale := _matching_scale(runs, [(reg, 0.04)])) not in (None, 1):
                growth = over_fixed(reg, scale)[1]
                yield Finding(
                    f"With widths scaled by b = {scale:g}, which work at 4%, that factor is {shown(growth)}"
                )


def fixed_width_hardly_matters(runs: Evidence, auto: bool) -> Findings:
    for reg in ("none", "tikhonov"):
        pools = runs.along("b", reg, 2, auto=auto)
        spread = paired(
            lambda *errors: max(errors) / min(errors),
            *(pool.values("mse", level=0.0) for pool in pools.values()),
        )
        what = f"From b = {min(pools):g} to {max(pools):g}, the highest MSE of {NAMES[reg]} is FIGURE times its lowest"
        yield judge(what, spread, 1.1, 1.25)


def helps_three_inclusions(runs: Evidence, auto: bool) -> Findings:
    errors = {
        reg: runs.one(reg, auto=auto, noise=0.04, levels=[0.05]).values("mse", "triple", 0.05)
        for reg in ("none", *_PENALTIES)
    }
    yield _listed("MSE on three inclusions", errors)
    best = min(_PENALTIES, key=lambda reg: fmean(errors[reg].values()))
    yield judge(
        f"rbf-none has FIGURE times the MSE of {NAMES[best]}", ratio(errors["none"], errors[best]), 1.05, 1
    )


def sparse_most_robust(runs: Evidence, auto: bool) -> Findings:
    pools = {reg: runs.one(reg, auto=auto, levels=[0.0, 0.1]) for reg in ("none", *_PENALTIES)}
    growth = {
        reg: ratio(pool.values("mse", level=0.1), pool.values("mse", level=0.0))
        for reg, pool in pools.items()
    }
    yield _listed("From 0% to 10% noise, MSE grows by these factors", growth)
    lead = paired(
        lambda none, tikhonov, lasso, enet: min(none, tikhonov) / max(lasso, enet), *growth.values()
    )
    steadiest = min(("none", "tikhonov"), key=lambda reg: fmean(growth[reg].values()))
    shakiest = max(("lasso", "enet"), key=lambda reg: fmean(growth[reg].values()))
    yield judge(
        f"So the MSE of {NAMES[steadiest]} grows FIGURE times as much as that of {NAMES[shakiest]}",
        lead,
        1.05,
        1,
    )
    for reg in ("lasso", "enet"):
        yield from _near_constant(
            NAMES[reg], pools[reg], 0.0, "it is robust only by being near that predictor"
        )


def augmenting_is_best(runs: Evidence, auto: bool) -> Findings:
    errors = {}
    for reg in NAMES:
        pool = runs.one(reg, auto=auto, levels=LEVELS)
        errors[reg] = paired(
            lambda *each: fmean(each), *(pool.values("mse", level=level) for level in LEVELS)
        )
    yield _listed("MSE averaged over 0% to 10% noise", errors)
    augmented = errors.pop("augment")
    lead = paired(lambda own, *others: min(others) / own, augmented, *errors.values())
    rival = min(errors, key=lambda reg: fmean(errors[reg].values()))
    yield judge(
        f"The best of the others, {NAMES[rival]}, has FIGURE times the MSE of rbf-augment", lead, 1.05, 1
    )


@dataclass(frozen=True)
class Claim:
    statement: str
    test: Callable[[Evidence, bool], Findings]
    presets: str  # Those that make the runs it needs.
    tunings: tuple[bool, ...]  # Whether λ is "auto", for each time that it is judged.


# Our λ values are calibrated, so a claim about penalties is judged again without them. One that varies the
# hidden layer cannot use them at all.
_DEFAULT = (False,)
_AUTO = (True,)
_BOTH = (False, True)
CLAIMS = (
    Claim("Test R² picks the number of centres", r2_picks_k, "choose_k", _DEFAULT),
    Claim(
        "Without a penalty the network overfits, and Tikhonov's penalty cures it",
        tikhonov_cures_overfitting,
        "choose_k",
        _AUTO,
    ),
    Claim("Fixed and variable width score alike at matched noise", widths_alike, "variable_width", _DEFAULT),
    Claim("Variable width fails across noise levels", variable_width_fails, "variable_width", _DEFAULT),
    Claim("The value of the fixed width hardly matters", fixed_width_hardly_matters, "fixed_width", _AUTO),
    Claim("Regularisation helps on three inclusions", helps_three_inclusions, "three_inclusions", _BOTH),
    Claim(
        "The Lasso and Elastic Net penalties are the most robust to noise",
        sparse_most_robust,
        "tables,auto_lambda",
        _BOTH,
    ),
    Claim("Noise-augmented training is best", augmenting_is_best, "tables,auto_lambda", _BOTH),
)


@dataclass(frozen=True)
class Verdict:
    claim: Claim
    tuning: str  # Which λ the runs had.
    verdict: str
    findings: list[Finding]  # Empty where runs are missing.

    @property
    def command(self) -> str:
        return f"eitrbf run -m experiment={self.claim.presets}"


def verdicts(runs: Evidence) -> list[Verdict]:
    """A claim is reproduced if all of its tests hold, and not reproduced if any fails."""
    found = []
    for claim in CLAIMS:
        for auto in claim.tunings:
            try:
                findings = list(claim.test(runs, auto))
            except NoRunsError:
                findings = []
            each = {finding.verdict for finding in findings} - {None}
            verdict = REPRODUCED if each == {REPRODUCED} else UNCLEAR
            if NOT_REPRODUCED in each:
                verdict = NOT_REPRODUCED
            found.append(Verdict(claim, "lam=auto" if auto else "default λ", verdict, findings))
    return found


def tally(found: list[Verdict]) -> str:
    """Each claim counts once, as it was first judged."""
    first: dict[Claim, str] = {}
    changed = 0
    for each in found:
        if not each.findings:
            continue
        if each.claim not in first:
            first[each.claim] = each.verdict
        elif first[each.claim] != each.verdict:
            changed += 1
    counts = Counter(first.values())
    parts = [f"{counts[word]} {word}" for word in (REPRODUCED, NOT_REPRODUCED, UNCLEAR) if counts[word]]
    if len(first) < len(CLAIMS):
        parts.append(f"{len(CLAIMS) - len(first)} without the runs to judge")
    tuned = f" With λ tuned (lam=auto), the verdict changes for {changed}." if changed else ""
    return f"The paper's {len(CLAIMS)} claims: {', '.join(parts)}.{tuned}"
