"""Takes one job from its claim in the store to its logged run."""

import multiprocessing
import os
import shutil
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from eitrbf.cli.results import describe, keep, kept_record, outcome_of
from eitrbf.errors import InputError
from eitrbf.experiment.job import Job, plan_job
from eitrbf.experiment.record import Record
from eitrbf.experiment.settings import Settings
from eitrbf.sources import make_importable
from eitrbf.tracking.clerk import Clerk
from eitrbf.tracking.layout import LOCKS, unlogged_folder
from eitrbf.tracking.own_logs import Destination, logging_to


@dataclass(frozen=True)
class Request:
    settings: Settings
    key: str
    title: str  # In the line that says it is done.
    record: Record  # With no results yet.
    files: dict[str, bytes]  # What the run is to keep of the user's code and settings.

    def announce(self, record: Record, seconds: float) -> None:
        outcome = f"FAILED: {record.error}" if record.error else f"{seconds:.1f} s, run {record.run_id}"
        print(f"{self.title}: {outcome}", file=sys.stderr, flush=True)


def work(job: Job, request: Request, clerk: Clerk, destination: Destination) -> Future[Record]:
    """Returns once the run is computed. The future's record, which may tell of an error, is then logged."""
    began = time.time()
    asked = replace(request.record, requested=int(1000 * began))
    lock, was_tried = _lock(job)
    claim = clerk.later(_claim, clerk, job, asked)
    try:
        outcome = _outcome(job, request, claim, destination, was_tried)
    except OSError as error:
        outcome = replace(asked, error=describe(error))
    except BaseException:
        clerk.later(_abandon, clerk, claim, lock)
        raise
    seconds = time.time() - began

    def log() -> Record:
        try:
            record = _log(clerk, claim, outcome, unlogged_folder(job.runs_dir, job.key))
        except Exception as error:
            record = replace(asked, error=describe(error))
        finally:
            lock.release()
        if not clerk.failure:  # That is told once, for the whole sweep.
            request.announce(record, seconds)
        return record

    return clerk.later(log)


@dataclass(frozen=True)
class _Claim:
    record: Record
    is_finished: bool  # By another sweep, since ours began.


def _lock(job: Job) -> tuple[BaseFileLock, bool]:
    """Another sweep may be making the same run. Also tells whether any has tried it before."""
    folder = job.runs_dir / LOCKS
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / job.key, thread_local=False)
    lock.acquire()
    mark = folder / f"{job.key}.tried"
    was_tried = mark.exists()
    mark.touch()
    return lock, was_tried


def _claim(clerk: Clerk, job: Job, asked: Record) -> _Claim:
    if not job.settings.force and (known := clerk.call("find", job.key, asked)):
        return _Claim(known, is_finished=True)
    return _Claim(clerk.call("start", job.key, asked), is_finished=False)


def _outcome(
    job: Job, request: Request, claim: Future[_Claim], destination: Destination, was_tried: bool
) -> Record | None:
    """It is kept on disk, with its files. None if there is nothing to do."""
    folder = unlogged_folder(job.runs_dir, job.key)
    # The claim waits for the last run's logging. We wait for it only if it may spare the work, or if a user's
    # code may log to the run.
    has_own_code = not all(target.startswith("eitrbf.") for target in job.targets)
    if (was_tried or has_own_code) and (claim.exception() or claim.result().is_finished):
        return None
    if not job.settings.force and (kept := kept_record(folder)):
        return kept
    with logging_to(destination, claim.result().record.run_id) if has_own_code else nullcontext():
        record, files = outcome_of(job, request.record)
        keep(folder, record, request.files | files | _job_log())
    return record


def _job_log() -> dict[str, bytes]:
    """What Hydra has kept of `logging` calls, if there were any."""
    hydra = HydraConfig.get()
    path = Path(hydra.runtime.output_dir, f"{hydra.job.name}.log")
    return {"log.txt": path.read_bytes()} if path.exists() and path.stat().st_size else {}


def _log(clerk: Clerk, claim: Future[_Claim], outcome: Record | None, folder: Path) -> Record:
    record = claim.result().record
    if outcome and not claim.result().is_finished:
        record = record.with_results_of(outcome)
        if folder.exists():
            clerk.call("finish", record, folder)
        else:
            clerk.call("abandon", record.run_id)
    shutil.rmtree(folder, ignore_errors=True)
    return record


def _abandon(clerk: Clerk, claim: Future[_Claim], lock: BaseFileLock) -> None:
    with suppress(InputError):
        if not claim.result().is_finished:
            clerk.call("abandon", claim.result().record.run_id)
    lock.release()


@dataclass(frozen=True)
class RemoteWorker:
    """Hydra's task function under joblib or submitit. It never raises, so one failure cannot hide other jobs."""

    requests: list[Request]  # By job number.
    import_folders: list[str]
    sweep_process: int
    stop_file: Path  # A job that loses the store says why there, and no further one starts.

    def __call__(self, _: DictConfig) -> Record:
        if multiprocessing.parent_process() and os.getpid() != self.sweep_process:
            _end_with(self.sweep_process)
        request = self.requests[HydraConfig.get().job.num]
        if self.stop_file.exists():
            return replace(request.record, error="not started")
        with Clerk(own_process=False) as clerk:
            try:
                job = self._job(request)
                record = work(job, request, clerk, clerk.ask("open", job.runs_dir)).result()
            except Exception as error:
                record = replace(request.record, error=describe(error))
                request.announce(record, 0)
        if clerk.failure:
            self.stop_file.write_text(str(clerk.failure), encoding="utf-8")
        return record

    def _job(self, request: Request) -> Job:
        make_importable(self.import_folders)
        job = plan_job(request.settings)
        if job.key != request.key:
            raise InputError("the code, libraries or input files here differ from those the sweep began with")
        return job


@cache
def _end_with(parent: int) -> None:
    """joblib's workers would otherwise go on after their sweep is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
