"""Expands a command into jobs, and checks every one before the first starts."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from eitrbf.cli.config import Composer, settings_of
from eitrbf.cli.overrides import Axes, axes, combinations, parse
from eitrbf.errors import InputError
from eitrbf.experiment.budget import check_disk, check_memory
from eitrbf.experiment.job import Job, plan_job
from eitrbf.experiment.record import NO_PRESET
from eitrbf.models.choices import NetworkChoices
from eitrbf.progress import progress

# These say where and how runs are made, so a command that reproduces them leaves them out.
_INCIDENTAL = ("runs_dir", "report", "force", "hydra")


@dataclass
class Entry:
    job: Job
    overrides: list[str]
    presets: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Sweep:
    entries: list[Entry]  # One for each distinct run.
    command: str
    report: str | None
    unused: list[str]  # Keys on the command line that no run takes notice of.


def plan_sweep(composer: Composer, words: Sequence[str], prefix: Sequence[str], *, runs_here: bool) -> Sweep:
    """`prefix` starts a command that reproduces runs. `runs_here` is false for a cluster's jobs."""
    given = axes(words)
    kept = [word for word in words if not parse(word).key_or_group.startswith(_INCIDENTAL)]
    others = [word for word in kept if parse(word).key_or_group != "experiment"]
    requests = [
        request for preset in given.get("experiment", [""]) for request in _expand(composer, preset, given)
    ]
    checked = []
    for _, overrides in progress(requests, "Checking settings"):
        config, model_name = composer.compose(overrides)
        settings, references = settings_of(config)
        checked.append((settings, model_name, references))

    command = shlex.join([*prefix, *kept])
    entries: dict[tuple[str, str], Entry] = {}
    used: set[str] = set()
    for (presets, overrides), arguments in zip(requests, checked, strict=True):
        job = plan_job(*arguments)
        used |= _keys_used(job, arguments[2])
        entry = entries.setdefault((job.settings.runs_dir, job.key), Entry(job, overrides))
        entry.presets |= {name: shlex.join([*prefix, f"experiment={name}", *others]) for name in presets} or {
            NO_PRESET: command
        }
    for entry in entries.values():
        if runs_here:
            check_memory(entry.job)
        if entry.job.model:
            build_model(entry.job.model)
    check_disk([entry.job for entry in entries.values()])
    unused = [key for key in given if key in (*NetworkChoices.model_fields, "noise") and key not in used]
    # A preset that includes others names the report's folder itself.
    first = settings_of(composer.compose([values[0] for values in given.values()])[0])[0]
    return Sweep(list(entries.values()), command, first.report, unused)


def _keys_used(job: Job, references: dict[str, str]) -> set[str]:
    reaching = [
        text for name, text in references.items() if job.model and (job.choices is None or name in job.model)
    ]
    return set(re.findall(r"\$\{(\w+)", " ".join(reaching))) | ({"noise"} & set(job.in_effect))


def _expand(
    composer: Composer, preset: str, given: Axes, outer: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """The overrides of each job of "experiment=name", with the presets that ask for it."""
    given = given | {"experiment": [preset]} if preset else given
    name = preset.partition("=")[2]
    if name in outer:
        raise InputError(f"experiment={name} includes itself")
    names = (*outer, name) if name not in ("", "null") else outer
    config = composer.whole([preset] if preset else [])
    for included in config.includes:
        yield from _expand(composer, f"experiment={included}", given, names)
    grids = [shlex.split(str(grid), posix=False) for grid in config.grids]
    if params := config.hydra.sweeper.get("params"):  # Hydra's own way to write one grid.
        grids.append([f"{key}={values}" for key, values in params.items()])
    for grid in grids or ([] if config.includes else [[]]):
        # What the command line gives replaces the preset's axis of that name.
        yield from ((names, overrides) for overrides in combinations(axes(grid) | given))


def build_model(arguments: dict[str, Any]) -> Any:
    try:
        model = instantiate(arguments, _convert_="all")
    except InstantiationException as error:
        raise InputError(
            f"cannot build the model {arguments['_target_']}: {error.__cause__ or error}"
        ) from error
    if not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise InputError(f"the model {arguments['_target_']} needs the methods fit and predict")
    return model
