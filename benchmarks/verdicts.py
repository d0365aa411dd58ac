"""How often `reconstruct` calls a wrong image good, and a right one bad.

python -m benchmarks.verdicts [--cases 960] [--seed 1]
"""

import argparse

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from benchmarks.tank_cases import FAULTS, UNUSUAL, draw_case
from eitrbf import InputError, evaluate, reconstruct, simulate
from eitrbf.cli.choice import QUICK_START
from eitrbf.cli.config import Composer, build_model

_LEVEL = 0.35  # Of the largest contrast: where an object begins.
_SPECK = 0.01  # A smaller area is no object.
_WITHIN = 0.15  # radii
# Of 48 cases, 24 are ordinary.
_KINDS = [*["rods"] * 15, *["gel", "large", "smooth"] * 3, *[*UNUSUAL, *FAULTS] * 2]


def objects_in(image, mesh):
    """The sign and the centre x + iy of each connected region that reaches a share of the largest contrast."""
    contrast = (image - 1) / np.where(image > 1, image + 1, 1)
    signs = np.sign(contrast) * (np.abs(contrast) > _LEVEL * np.abs(contrast).max())
    one, other = mesh.neighbours[signs[mesh.neighbours[:, 0]] == signs[mesh.neighbours[:, 1]]].T
    _, labels = connected_components(coo_array((np.ones(len(one)), (one, other)), (len(image),) * 2), False)
    regions = [labels == label for label in np.unique(labels[signs != 0])]
    return [
        (signs[region][0], np.average(mesh.centroids[region] @ [1, 1j], weights=mesh.areas[region]))
        for region in regions
        if mesh.areas[region].sum() > _SPECK
    ]


def is_right(image, mesh, things):
    """Whether the image has as many objects as the tank, and one of the right sign near each."""
    seen = objects_in(image, mesh)
    return len(seen) == len(things) and all(
        any(
            sign == np.sign(thing.conductivity - 1) and abs(centre - thing.centre) < _WITHIN
            for sign, centre in seen
        )
        for thing in things
    )


def cases(count, seed):
    for number in range(count):
        yield draw_case(_KINDS[number % len(_KINDS)], np.random.default_rng([seed, number]))


def default_model():
    """What `reconstruct` would fit, and then load again for each case."""
    method = build_model(Composer().settings(["model=shape_fit", QUICK_START]).model)
    return evaluate(method, simulate("data=tank", "data.test=2")).model


def judged(case, **options):
    try:
        result = reconstruct(case.frame, case.reference, **options)
    except InputError:
        return {"kind": case.kind, "verdict": "refused", "right": False}
    right = is_right(result.conductivity[0], result.mesh, case.things)
    return {"kind": case.kind, "verdict": result.quality.words[0], "right": right}


def trust(table):
    """The share of the good images that is wrong, and that of the right ones from sound data that is accepted."""
    sound = table[table.right & ~table.kind.isin(FAULTS)]
    return 1 - table.right[table.verdict == "good"].mean(), sound.verdict.isin(["good", "fair"]).mean()


def report(table):
    verdicts = table.verdict.where(table.verdict.isin(["good", "fair"]), "other")
    print("| Cases | Count | Good | of them wrong | Fair | of them wrong | Other | of them wrong |")
    print("|---" * 8 + "|")
    for kind, rows in [*table.groupby("kind", sort=False), ("all", table)]:
        groups = [rows.right[verdicts == word] for word in ("good", "fair", "other")]
        print(f"| {kind} | {len(rows)} |", *(f"{len(group)} | {(~group).sum()} |" for group in groups))
    print(
        "Wrong among the good: {:.1%}. Good or fair among the right from sound data: {:.1%}".format(
            *trust(table)
        )
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=960)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    model = default_model()
    report(pd.DataFrame([judged(case, model=model) for case in cases(arguments.cases, arguments.seed)]))
