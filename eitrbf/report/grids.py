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


def image_grids(pools: list[Pool], split: str, fetch: Fetch) -> dict[str, Figure]:
    """Up to MOST_ROWS pools that saw the same frames as the first, by the ending of each page's name."""
    finished = [pool for pool in pools if pool.runs and (split in pool.splits or not pool.levels)]
    if not finished:
        return {}
    seed = finished[0].runs[0].settings["seed"]
    level = min(finished[0].levels, key=lambda p: abs(p - _SHOWN_NOISE), default=0.0)
    candidates = [
        (pool, run)
        for pool in finished
        if level in pool.levels or not pool.levels
        for run in pool.runs
        if run.settings["seed"] == seed
    ]
    shown: dict[Pool, Examples] = {}
    for pool, run in candidates[:: -(-len(candidates) // MOST_ROWS)]:
        try:
            examples = Examples.from_bytes(artifact(fetch, run, Examples.FILE) or b"")
        except (EOFError, ValueError, KeyError, BadZipFile):
            continue
        first = next(iter(shown.values()), examples)
        if np.array_equal(examples.truths.get(split, []), first.truths.get(split, []), equal_nan=True) and (
            examples.images[split].shape[1:] == first.images[split].shape[1:]
        ):
            shown[pool] = examples
    if not shown:
        return {}
    rows = {
        textwrap.fill(name, 18, break_long_words=False): examples.images[split][examples.levels.index(level)]
        for name, examples in zip(labels(list(shown)), shown.values(), strict=True)
    }
    title = f"{finished[0].settings['data']}, seed {seed}"
    if finished[0].levels:
        title += f", split {split}, {percent(level)} test noise"
    if len(shown) < len(finished):
        title += f" ({len(shown)} of {len(finished)} settings)"
    pages = next(iter(shown.values())).pages(split, rows, title)
    return {ending: draw_gallery(gallery) for ending, gallery in pages.items()}
