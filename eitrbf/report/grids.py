"""Image grids that set the methods of several runs under one truth."""

import sys
import textwrap
from collections.abc import Mapping
from zipfile import BadZipFile

import numpy as np

from eitrbf.errors import InputError
from eitrbf.experiment import phantom_scores
from eitrbf.experiment.examples import SHOWN, Examples
from eitrbf.experiment.record import Record
from eitrbf.report.curves import MOST_LINES, Drawing
from eitrbf.report.glossary import METRICS, data_title
from eitrbf.report.pictures import draw_gallery
from eitrbf.report.pooling import Pool
from eitrbf.report.referee import Fetch, Referee
from eitrbf.report.standings import Standing
from eitrbf.report.table import percent

_USUAL_NOISE = 0.06  # Or the nearest level that was scored.


def artifact(fetch: Fetch, run: Record, name: str) -> bytes | None:
    try:
        return fetch(run.run_id, name)
    except OSError:
        print(f"warning: run {run.run_id} has no {name}, so a picture lacks it", file=sys.stderr)
        return None


def image_grids(named: Mapping[Pool, str], split: str, referee: Referee) -> dict[str, Drawing]:
    """Up to MOST_LINES pools that saw the same frames as the first, by the ending of each page's name."""
    finished = [pool for pool in named if pool.runs and (split in pool.splits or not pool.levels)]
    if not finished:
        return {}
    first = finished[0]
    choices = referee.choices
    seed = first.seeds[0]
    wanted_noise = _USUAL_NOISE if choices.picture_noise is None else choices.picture_noise
    level = min(first.levels, key=lambda p: abs(p - wanted_noise), default=0.0)
    runs = {
        pool: pool.runs[pool.seeds.index(seed)]
        for pool in finished
        if seed in pool.seeds and (level in pool.levels or not pool.levels)
    }
    is_picked = choices.worst or any(map(str.isdecimal, choices.phantoms))
    file = Examples.LARGE_FILE if first.levels and is_picked and split == "test" else Examples.FILE
    drawn = list(runs)[:: -(-len(runs) // MOST_LINES)]
    shown = _same_truths({pool: runs[pool] for pool in drawn}, file, split, referee.fetch)
    if not shown:
        return {}
    examples = next(iter(shown.values()))
    places, which = _places(examples, {pool: runs[pool] for pool in shown}, named, split, level, referee)
    rows = {
        textwrap.fill(named[pool], 18, break_long_words=False): each.images[split][
            each.levels.index(level), places
        ]
        for pool, each in shown.items()
    }
    caption = f"On {data_title(first.settings)}: {which}"
    if first.levels:
        caption += f", from {split} at {percent(level)} noise"
    caption += f" (seed {seed})."
    if len(shown) < len(finished):
        caption += f" {len(shown)} of {len(finished)} settings are shown."
    pages = examples.picked(places).pages(split, rows, "", [str(place + 1) for place in places])
    return {ending: Drawing(draw_gallery(gallery), caption) for ending, gallery in pages.items()}


def _same_truths(runs: Mapping[Pool, Record], file: str, split: str, fetch: Fetch) -> dict[Pool, Examples]:
    shown: dict[Pool, Examples] = {}
    for pool, run in runs.items():
        try:
            examples = Examples.from_bytes(artifact(fetch, run, file) or b"")
        except EOFError, ValueError, KeyError, BadZipFile:
            continue
        first = next(iter(shown.values()), examples)
        if np.array_equal(examples.truths.get(split, []), first.truths.get(split, []), equal_nan=True) and (
            examples.images[split].shape[1:] == first.images[split].shape[1:]
        ):
            shown[pool] = examples
    return shown


def _places(
    examples: Examples,
    runs: Mapping[Pool, Record],
    named: Mapping[Pool, str],
    split: str,
    level: float,
    referee: Referee,
) -> tuple[list[int], str]:
    """The phantoms to draw, from 0, and the words for them."""
    choices = referee.choices
    kept = examples.images[split].shape[1]
    kind = "cases" if examples.cases else "phantoms"
    names = examples.cases or [str(place + 1) for place in range(kept)]
    if split == "test" and (places := [names.index(name) for name in choices.phantoms if name in names]):
        return places, f"chosen {kind}"
    if split == "test" and choices.worst:
        pools = list(runs)
        metric = referee.ranking_metric(pools)
        judged = referee.reference(pools) or pools[0]
        values = referee.by_phantom(runs[judged].run_id, metric, split, level)
        if values is not None:
            losses = np.array([METRICS[metric].loss(value) for value in values[:kept]])
            worst = np.argsort(-losses, kind="stable")[: min(choices.worst, np.isfinite(losses).sum())]
            among = f" among the first {kept}" if kept < len(values) else ""
            return worst.tolist(), f"the worst {kind} for {named[judged]} by {METRICS[metric].term}{among}"
    if examples.cases:
        return list(range(kept)), "the cases"
    return list(range(min(kept, SHOWN))), "the first phantoms"


def check_picks(main: list[Standing], referee: Referee) -> None:
    """Refuses --phantoms or --worst unless the runs of these standings kept what it takes."""
    choices = referee.choices
    if not (choices.phantoms or choices.worst):
        return
    if choices.split != "test":
        raise InputError(
            f"--phantoms and --worst pick from test. Of {choices.split}, runs keep {SHOWN} images"
        )
    known: set[str] = set()
    ranges = []
    for standing in main:
        pool = standing.shown[0]
        try:
            if choices.worst:
                referee.fetch(pool.runs[0].run_id, phantom_scores.FILE)
            file = Examples.LARGE_FILE if pool.levels else Examples.FILE
            examples = Examples.from_bytes(referee.fetch(pool.runs[0].run_id, file))
        except OSError as error:
            raise InputError(
                f"the runs on data={pool.settings['data']} did not keep each phantom, as runs from 0.3.0 on do. "
                "Repeat their command, or leave them out with --methods or --filter"
            ) from error
        count = examples.images["test"].shape[1] if "test" in examples.images else 0
        known.update(examples.cases or map(str, range(1, count + 1)))
        ranges.append(f"data={pool.settings['data']} has {', '.join(examples.cases) or f'1 to {count}'}")
    if unknown := [name for name in choices.phantoms if name not in known]:
        raise InputError(f"--phantoms: there is no {unknown[0]}. {'; '.join(ranges)}")
