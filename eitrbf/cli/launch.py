"""Runs the jobs of a sweep that are not yet finished, here or through a Hydra launcher."""

import logging
import os
import sys
import uuid
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module

from hydra._internal.callbacks import Callbacks  # A launcher needs one, and Hydra has no public way to it.
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn, JobStatus, run_job
from hydra.types import HydraContext
from omegaconf import DictConfig

from eitrbf.cli.config import Composer, config_errors
from eitrbf.cli.overrides import quoted, task_overrides
from eitrbf.cli.results import kept_record
from eitrbf.cli.sweep import Entry, Sweep
from eitrbf.cli.worker import RemoteWorker, Request, work
from eitrbf.errors import InputError, StoreError
from eitrbf.experiment.record import Record
from eitrbf.fingerprint import library_versions
from eitrbf.report.labels import distinguishing, run_name
from eitrbf.sources import code_behind, modules_of
from eitrbf.tracking.clerk import Clerk
from eitrbf.tracking.layout import LOCKS, UNLOGGED, unlogged_folder
from eitrbf.tracking.own_logs import Destination

_MOST_UNLOGGED = 4  # Runs that may wait for the store while the next is computed.


def launch(
    sweep: Sweep, composer: Composer, master: DictConfig, clerk: Clerk, is_multirun: bool
) -> list[Record]:
    """A record for each entry of the sweep, in its order. Without `is_multirun`, Hydra sees a single run."""
    with config_errors():
        context = HydraContext(composer.loader, Callbacks(master))
    opening = clerk.later(clerk.call, "open", sweep.runs_dir)
    for module in ("eitrbf.report.pictures", "eitrbf.experiment.evaluate"):
        if not opening.done():  # MLflow is still loading, so the time goes to what a run will need.
            import_module(module)
    destination = opening.result()
    swept = distinguishing([entry.job.in_effect for entry in sweep.entries])
    records = [_record(entry, names) for entry, names in zip(sweep.entries, swept, strict=True)]
    waiting = []
    for number, entry in enumerate(sweep.entries):
        if not entry.job.settings.force and (known := clerk.ask("find", entry.job.key, records[number])):
            records[number] = known
        else:
            waiting.append(number)
    if done := len(records) - len(waiting):
        print(f"Skipping {done} of {len(records)} runs, finished. force=true repeats them.", file=sys.stderr)
    if not waiting:
        return records

    entries = [sweep.entries[number] for number in waiting]
    requests = [
        _request(sweep.entries[number], records[number], swept[number], f"{place}/{len(waiting)}", composer)
        for place, number in enumerate(waiting, 1)
    ]
    if is_multirun:
        context.callbacks.on_multirun_start(config=master, config_name="config")
    else:
        context.callbacks.on_run_start(config=master, config_name="config")
    with _logging_restored(), _telling_what_is_kept(sweep):
        if master.hydra.runtime.choices["hydra/launcher"] == "basic":
            made = _run_here(entries, requests, composer, context, clerk, destination, is_multirun)
        else:
            made = _run_elsewhere(entries, requests, composer, master, context)
    if is_multirun:
        context.callbacks.on_multirun_end(config=master, config_name="config")
    else:
        returned = JobReturn(cfg=master, status=JobStatus.COMPLETED, _return_value=made[0])
        context.callbacks.on_run_end(config=master, config_name="config", job_return=returned)
    for number, record in zip(waiting, made, strict=True):
        records[number] = replace(record, presets=records[number].presets)
    return records


def _run_here(
    entries: list[Entry],
    requests: list[Request],
    composer: Composer,
    context: HydraContext,
    clerk: Clerk,
    destination: Destination,
    is_multirun: bool,
) -> list[Record]:
    """As Hydra's basic launcher does, but that would compose each job again."""
    logged: list[Future[Record]] = []

    def task(_: DictConfig) -> Future[Record]:
        return work(entries[len(logged)].job, requests[len(logged)], clerk, destination)

    subfolder = "hydra.sweep.subdir" if is_multirun else None
    for number, entry in enumerate(entries):
        if len(logged) >= _MOST_UNLOGGED:
            logged[-_MOST_UNLOGGED].result()
        if clerk.failure:
            break
        config = composer.for_launch(entry.overrides, entry.job.runs_dir)
        config.hydra.job.id = config.hydra.job.num = number
        with config_errors():
            returned = run_job(task, config, "hydra.sweep.dir", subfolder, context)
        logged.append(returned.return_value)
    records = [future.result() for future in logged]
    if clerk.failure:
        raise clerk.failure
    return records


def _run_elsewhere(
    entries: list[Entry],
    requests: list[Request],
    composer: Composer,
    master: DictConfig,
    context: HydraContext,
) -> list[Record]:
    stop_file = entries[0].job.runs_dir / LOCKS / f"stop-{uuid.uuid4().hex}"
    stop_file.parent.mkdir(parents=True, exist_ok=True)
    worker = RemoteWorker(requests, composer.import_folders, os.getpid(), stop_file)
    with config_errors():
        launcher = Plugins.instance().instantiate_launcher(context, worker, master)
    # A launcher puts the sweep's hydra.* overrides in front of these itself.
    folder = quoted("hydra.sweep.dir", master.hydra.sweep.dir)
    overrides = [[*task_overrides(entry.overrides), folder] for entry in entries]
    try:
        returns = launcher.launch(overrides, initial_job_idx=0)
    except RuntimeError as error:  # How joblib and submitit report a worker that died.
        reason = str(error).strip().splitlines()[0]
        raise InputError(
            f"the launcher stopped: {reason} Finished runs are kept; the same command goes on"
        ) from error
    if stop_file.exists():
        raise StoreError(stop_file.read_text(encoding="utf-8"))
    return [returned.return_value for returned in returns]


@contextmanager
def _telling_what_is_kept(sweep: Sweep) -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        kept = sum(bool(kept_record(unlogged_folder(sweep.runs_dir, each.job.key))) for each in sweep.entries)
        raise StoreError(
            f"{error}. The sweep stopped. Finished runs that wait in {sweep.runs_dir / UNLOGGED}: {kept}. The same "
            "command logs them and goes on"
        ) from error


@contextmanager
def _logging_restored() -> Iterator[None]:
    """Hydra leaves the last job's handlers in place."""
    root = logging.getLogger()
    handlers = root.handlers[:]
    level = root.level
    try:
        yield
    finally:
        for handler in set(root.handlers) - set(handlers):
            handler.close()
        root.handlers = handlers
        root.setLevel(level)


def _record(entry: Entry, swept: list[str]) -> Record:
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


def _request(entry: Entry, record: Record, swept: list[str], place: str, composer: Composer) -> Request:
    """With what it takes to make this one run again. source/ serves as its --config-dir."""
    code = code_behind(modules_of(entry.job.targets))
    sources = code.files | composer.own_files(entry.overrides)
    files = {f"source/{path}": text for path, text in sources.items()}
    libraries = {*code.libraries, *(f"{name}=={number}" for name, number in library_versions().items())}
    files["requirements.txt"] = "".join(f"{line}\n" for line in sorted(libraries)).encode()
    files["command.txt"] = f"{entry.command}\n".encode(errors="replace")
    title = f"[{place}] {record.name}"
    if record.given_name:  # A whole sweep may have that name.
        title += f" ({run_name(record.settings, swept)})"
    return Request(entry.job.settings, entry.job.key, title, record, files)
