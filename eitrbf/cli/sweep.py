"""Expands a command into jobs, and checks every one before the first starts."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from eitrbf.cli.config import Composer, build_model, refuse_ignored, settings_of
from eitrbf.cli.overrides import Axes, axes, combinations, parse
from eitrbf.errors import InputError
from eitrbf.experiment.budget import check_disk, check_memory
from eitrbf.experiment.job import Job, flat_items, plan_job
from eitrbf.experiment.record import NO_PRESET
from eitrbf.models.paper import NetworkKeys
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


def plan_sweep(composer: Composer, words: Sequence[str], prefix: Sequence[str], *, runs_here: bool) -> Sweep:
    """`prefix` starts a command that reproduces runs. `runs_here` is false for a cluster's jobs."""
    given = axes(words)
    kept = [word for word in words if not parse(word).key_or_group.startswith(_INCIDENTAL)]
    others = [word for word in kept if parse(word).key_or_group != "experiment"]
    asked = [
        request for preset in given.get("experiment", [""]) for request in _expand(composer, preset, given)
    ]
    requests = [(presets, composer.applicable(overrides)) for presets, overrides in asked]
    # A key that no job knows is a mistake, which composing with it names.
    unknown = {word for _, words in asked for word in words} - {
        word for _, words in requests for word in words
    }
    checked = []
    for _, overrides in progress(requests, "Checking settings"):
        config, model_name = composer.compose([*overrides, *sorted(unknown)])
        settings, references = settings_of(config)
        checked.append((settings, model_name, references))
    refuse_ignored(given, [settings.data for settings, _, _ in checked])

    command = shlex.join([*prefix, *kept])
    entries: dict[tuple[str, str], Entry] = {}
    used: set[str] = set()
    refusals: dict[str, None] = {}
    for (presets, overrides), (settings, model_name, references) in zip(requests, checked, strict=True):
        try:
            job = plan_job(settings, model_name, references)
        except InputError as error:
            refusals[str(error)] = None
            continue
        used |= _keys_used(job, references)
        entry = entries.setdefault(
            (job.settings.runs_dir, job.key), Entry(job, overrides, _command(prefix, overrides, presets))
        )
        commands = {name: shlex.join([*prefix, f"experiment={name}", *others]) for name in presets}
        entry.presets |= commands or {NO_PRESET: command}
    if refusals:
        raise InputError("\n".join(list(refusals)[:_MOST_REFUSALS]))
    for entry in entries.values():
        if runs_here:
            check_memory(entry.job)
        with logging_nowhere():
            build_model(entry.job.model)
    check_disk([entry.job for entry in entries.values()])
    unused = [key for key in given if key in (*NetworkKeys.model_fields, "noise") and key not in used]
    return Sweep(list(entries.values()), unused)


def _command(prefix: Sequence[str], overrides: list[str], presets: tuple[str, ...]) -> str:
    kept = [word for word in overrides if not parse(word).key_or_group.startswith((*_INCIDENTAL, "grids"))]
    return shlex.join([*prefix, *kept, *(["grids=[]"] if presets else [])])


def _keys_used(job: Job, references: dict[str, str]) -> set[str]:
    arguments = dict(flat_items(job.model))
    reaching = " ".join(text for name, text in references.items() if name in arguments or not job.method)
    return set(re.findall(r"\$\{(\w+)", reaching)) | ({"noise"} & set(job.in_effect))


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
        yield from ((names, overrides) for overrides in combinations(axes(grid) | given))
