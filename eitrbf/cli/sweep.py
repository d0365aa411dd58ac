"""Expands a command into jobs, and checks every one before the first starts."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from eitrbf.cli.config import Composer, build_model, refuse_ignored
from eitrbf.cli.overrides import Axes, combinations, parse
from eitrbf.errors import InputError, MissingExtraError
from eitrbf.experiment.budget import check_disk, check_memory
from eitrbf.experiment.job import Job, idle_keys, plan_job
from eitrbf.experiment.record import NO_PRESET
from eitrbf.progress import progress
from eitrbf.tracking.own_logs import logging_nowhere

# These say where and how runs are made, so a command that reproduces them leaves them out.
_INCIDENTAL = ("runs_dir", "report", "force", "hydra")
_MOST_REFUSALS = 10  # In one message.


@dataclass
class Entry:
    job: Job
    overrides: list[str]
    command: str  # That makes this run alone.
    presets: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Sweep:
    entries: list[Entry]  # One for each distinct run.
    unused: list[str]  # Keys on the command line that no run takes notice of.

    @property
    def runs_dir(self) -> Path:
        return self.entries[0].job.runs_dir


def plan_sweep(composer: Composer, words: Sequence[str], prefix: Sequence[str], *, runs_here: bool) -> Sweep:
    """`prefix` starts a command that reproduces runs. `runs_here` is false for a cluster's jobs."""
    given = composer.axes(words)
    asked = [each for preset in given.get("experiment", [""]) for each in _expand(composer, preset, given)]
    lists = [composer.applicable(overrides) for _, overrides in asked]
    # A key that no job knows is a mistake, which composing with it names.
    unknown = set(chain(*(overrides for _, overrides in asked))) - set(chain(*lists))
    if "data" in given or "model" in given:  # A preset's own keys may be for those that these replace.
        unknown &= set(chain(*given.values()))
    planned = _plan_jobs(composer, [[*overrides, *sorted(unknown)] for overrides in lists], "model" in given)
    jobs = [job for job in planned if job]
    refuse_ignored(given, [job.settings.data for job in jobs])
    if len({job.runs_dir for job in jobs}) > 1:
        raise InputError("the runs of one command go to one runs_dir, but these name several")

    others = [word for word in words if parse(word).key_or_group != "experiment"]
    entries: dict[str, Entry] = {}
    for (presets, _), overrides, job in zip(asked, lists, planned, strict=True):
        if job is None:
            continue
        alone = _command(prefix, [*overrides, "grids=[]"] if presets else overrides)
        entry = entries.setdefault(job.key, Entry(job, overrides, alone))
        commands = {name: _command(prefix, [f"experiment={name}", *others]) for name in presets}
        entry.presets |= commands or {NO_PRESET: _command(prefix, words)}
    for entry in entries.values():
        if runs_here:
            check_memory(entry.job)
        with logging_nowhere():
            build_model(entry.job.model)
    check_disk([entry.job for entry in entries.values()])
    return Sweep(list(entries.values()), idle_keys(given, jobs))


def _plan_jobs(composer: Composer, lists: list[list[str]], models_are_named: bool) -> list[Job | None]:
    """Names every pair of model and data set that cannot work, not only the first.

    A model that only a preset asks for, and whose extra is not installed, is left out as None.
    """
    composed = [composer.settings(each) for each in progress(lists, "Checking settings")]
    jobs: list[Job | None] = []
    refusals = []
    notes = []
    for each in composed:
        try:
            jobs.append(plan_job(each))
        except InputError as error:
            jobs.append(None)
            if isinstance(error, MissingExtraError) and not models_are_named:
                notes.append(f"model={each.model_name} is left out, since {error.__cause__}")
            else:
                refusals.append(str(error))
    if refusals or not any(jobs):
        raise InputError("\n".join(list(dict.fromkeys(refusals or notes))[:_MOST_REFUSALS]))
    for note in dict.fromkeys(notes):
        print(f"note: {note}", file=sys.stderr)
    return jobs


def _command(prefix: Sequence[str], words: Sequence[str]) -> str:
    kept = [word for word in words if not parse(word).key_or_group.startswith(_INCIDENTAL)]
    return shlex.join([*prefix, *dict.fromkeys(kept)])


def _expand(
    composer: Composer, preset: str, given: Axes, outer: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """The overrides of each job of "experiment=name", with the presets that ask for it."""
    given = given | {"experiment": [preset]} if preset else given
    name = preset.partition("=")[2]
    if name in outer:
        raise InputError(f"experiment={name} includes itself")
    names = (*outer, name) if name not in ("", "null") else outer
    own_lists = [word for key in ("grids", "includes") for word in given.get(key, [])]
    config = composer.whole([*filter(None, [preset]), *own_lists])
    for included in config.includes:
        yield from _expand(composer, f"experiment={included}", given, names)
    grids = [shlex.split(str(grid), posix=False) for grid in config.grids]
    if params := config.hydra.sweeper.get("params"):  # Hydra's own way to write one grid.
        grids.append([f"{key}={values}" for key, values in params.items()])
    for grid in grids or ([] if config.includes else [[]]):
        # What the command line gives replaces the preset's axis of that name.
        yield from ((names, overrides) for overrides in combinations(composer.axes(grid) | given))
