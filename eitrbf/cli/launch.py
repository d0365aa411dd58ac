"""Runs the jobs of a sweep that are not yet finished, through a Hydra launcher."""

import os
import sys
from dataclasses import replace

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig

from eitrbf.cli.config import Composer
from eitrbf.cli.sweep import Entry, Sweep
from eitrbf.cli.worker import Request, Worker
from eitrbf.errors import InputError
from eitrbf.experiment.record import Record
from eitrbf.fingerprint import library_versions
from eitrbf.report.labels import distinguishing, run_name
from eitrbf.sources import code_behind, modules_of
from eitrbf.tracking.reading import finished_record
from eitrbf.tracking.store import open_store
from eitrbf.tracking.writing import relabel


def launch(sweep: Sweep, composer: Composer, master: DictConfig) -> list[Record]:
    """A record for each entry of the sweep, in its order."""
    swept = distinguishing([entry.job.in_effect for entry in sweep.entries])
    records = []
    waiting = []
    for number, entry in enumerate(sweep.entries):
        request = _request(entry, swept[number])
        job = entry.job
        store = open_store(job.runs_dir, create=True)
        known = None if job.settings.force else finished_record(store, job.key)
        records.append(relabel(store, known, request) if known else request)
        if not known:
            waiting.append(number)
    if done := len(records) - len(waiting):
        print(f"Skipping {done} of {len(records)} runs, finished. force=true repeats them.", file=sys.stderr)
    if not waiting:
        return records

    requests = [
        _with_files(sweep.entries[number], records[number], swept[number], composer) for number in waiting
    ]
    launcher = Plugins.instance().instantiate_launcher(
        hydra_context=HydraContext(composer.loader, Callbacks(master)),
        task_function=Worker(requests, composer.import_folders, os.getpid()),
        config=master,
    )
    try:
        returns = launcher.launch([sweep.entries[number].overrides for number in waiting], initial_job_idx=0)
    except RuntimeError as error:  # How joblib and submitit report a worker that died.
        reason = str(error).strip().splitlines()[0]
        raise InputError(
            f"the launcher stopped: {reason} Finished runs are kept; the same command goes on"
        ) from error
    for number, returned in zip(waiting, returns, strict=True):
        records[number] = replace(returned.return_value, presets=records[number].presets)
    return records


def _request(entry: Entry, swept: list[str]) -> Record:
    settings = entry.job.settings
    in_effect = entry.job.in_effect
    name = settings.name or run_name(in_effect, swept)
    return Record(
        in_effect,
        entry.job.code,
        name=name,
        given_name=settings.name or "",
        command=entry.command,
        presets=entry.presets,
        tags=settings.tags,
    )


def _with_files(entry: Entry, record: Record, swept: list[str], composer: Composer) -> Request:
    """With what it takes to make this one run again. source/ serves as its --config-dir."""
    code = code_behind(modules_of(entry.job.targets))
    sources = code.files | composer.own_files(entry.overrides)
    files = {f"source/{path}": text for path, text in sources.items()}
    libraries = {*code.libraries, *(f"{name}=={number}" for name, number in library_versions().items())}
    files["requirements.txt"] = "".join(f"{line}\n" for line in sorted(libraries)).encode()
    files["command.txt"] = f"{entry.command}\n".encode(errors="replace")
    title = record.name
    if record.given_name:  # A whole sweep may have that name.
        title += f" ({run_name(record.settings, swept)})"
    return Request(entry.job.key, title, record, files)
