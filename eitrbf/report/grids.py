"""Image grids that set the methods of several runs under one truth."""

import sys
import textwrap
from collections.abc import Callable
from zipfile import BadZipFile

import numpy as np
from matplotlib.figure import Figure

from eitrbf.experiment.examples import Examples
from eitrbf.experiment.record import Record
from eitrbf.report.pictures import draw_gallery
from eitrbf.report.pooling import Pool, labels
from eitrbf.report.tables import percent

Fetch = Callable[[str, str], bytes]  # A run's ID and an artifact's name -> its content.
MOST_ROWS = 16
_SHOWN_NOISE = 0.06  # Or the nearest level that was scored.


def artifact(fetch: Fetch, run: Record, name: str) -> bytes | None:
    try:
        return fetch(run.run_id, name)
    except OSError:
        print(f"warning: run {run.run_id} has lost {name}, so a picture is left out", file=sys.stderr)
        return None


def image_grid(pools: list[Pool], split: str, fetch: Fetch) -> Figure | None:
    """Up to MOST_ROWS pools: those that saw the same phantoms and test noise as the first."""
    finished = [pool for pool in pools if split in pool.splits]
    if not finished:
        return None
    seed, level = (
        finished[0].runs[0].settings["seed"],
        min(finished[0].levels, key=lambda p: abs(p - _SHOWN_NOISE)),
    )
    candidates = [
        (pool, run)
        for pool in finished
        if level in pool.levels
        for run in pool.runs
        if run.settings["seed"] == seed
    ]
    shown: dict[Pool, Examples] = {}
    for pool, run in candidates[:: -(-len(candidates) // MOST_ROWS)]:
        try:
            examples = Examples.from_bytes(artifact(fetch, run, Examples.FILE) or b"")
        except (EOFError, ValueError, KeyError, BadZipFile):
            continue
        if np.array_equal(examples.truths[split], next(iter(shown.values()), examples).truths[split]):
            shown[pool] = examples
    if not shown:
        return None
    rows = {
        textwrap.fill(name, 18, break_long_words=False): examples.images[split][examples.levels.index(level)]
        for name, examples in zip(labels(list(shown)), shown.values(), strict=True)
    }
    title = f"Split {split}, seed {seed}, {percent(level)} test noise"
    title += f" ({len(shown)} of {len(finished)} settings)" * (len(shown) < len(finished))
    return draw_gallery(next(iter(shown.values())).gallery(split, rows, title))
