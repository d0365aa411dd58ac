"""Makes and logs one run, in whichever process a Hydra launcher chose."""

import io
import multiprocessing
import os
import sys
import threading
import time
import traceback
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from filelock import FileLock
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from eitrbf.cli.config import build_model, settings_of
from eitrbf.datasets.settings import SensorKeys
from eitrbf.errors import InputError
from eitrbf.experiment.examples import Examples
from eitrbf.experiment.job import Job, plan_job
from eitrbf.experiment.record import Record
from eitrbf.sources import make_importable
from eitrbf.tracking.layout import MODEL_FILE, UNSAVED_FILE
from eitrbf.tracking.own_logs import logging_to
from eitrbf.tracking.reading import finished_record
from eitrbf.tracking.store import Store, open_store
from eitrbf.tracking.writing import finish_run, relabel, start_run


@dataclass(frozen=True)
class Request:
    key: str
    title: str  # In the line that says it is done.
    record: Record  # With no results yet.
    files: dict[str, bytes]  # What the run is to keep of the user's code and settings.


@dataclass(frozen=True)
class Worker:
    """Hydra's task function. It never raises, so that one failure cannot hide the other jobs."""

    requests: list[Request]  # By job number.
    import_folders: list[str]
    sweep_process: int

    def __call__(self, config: DictConfig) -> Record:
        if multiprocessing.parent_process() and os.getpid() != self.sweep_process:
            _end_with(self.sweep_process)
        hydra = HydraConfig.get()
        asked = self.requests[hydra.job.num]
        request = replace(asked.record, requested=int(1000 * time.time()))
        try:
            make_importable(self.import_folders)
            job = plan_job(settings_of(config, hydra.runtime.choices.get("model", "")))
            if job.key != asked.key:
                raise InputError(
                    "the code, libraries or input files here differ from those the sweep began with"
                )
            record = _run_once(job, request, asked.files)
        except Exception as error:
            record = replace(request, error=_describe(error))
        seconds = time.time() - request.requested / 1000
        outcome = f"FAILED: {record.error}" if record.error else f"{seconds:.1f} s, run {record.run_id}"
        place = f"{hydra.job.num + 1}/{len(self.requests)}"
        print(f"[{place}] {asked.title}: {outcome}", file=sys.stderr, flush=True)
        return record


def _run_once(job: Job, request: Record, files: dict[str, bytes]) -> Record:
    store = open_store(job.runs_dir, create=True)
    locks = job.runs_dir / "cache" / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    with FileLock(locks / job.key):  # Another sweep may be making the same run.
        if not job.settings.force and (known := finished_record(store, job.key)):
            return relabel(store, known, request)
        started = start_run(store, job.key, request)
        try:
            return _run_and_log(job, started, files, store)
        except Exception as error:
            failed = replace(started, error=_describe(error))
            with suppress(InputError, OSError):  # With a full disk, the summary still reports it.
                finish_run(store, failed, files | {"traceback.txt": traceback.format_exc().encode()}, {})
            return failed
        except KeyboardInterrupt:
            store.client.set_terminated(started.run_id, "KILLED")
            raise


def _run_and_log(job: Job, started: Record, files: dict[str, bytes], store: Store) -> Record:
    from eitrbf.datasets.setups import drawn_setup
    from eitrbf.report.pictures import gallery_image
    from eitrbf.report.setup import save_setup

    with logging_to(store, started.run_id), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*within the limit of work")  # The tables say so.
        result = job.run(build_model(job.model))
        files = files | result.files | {Examples.FILE: result.examples.to_bytes()}
        try:
            if result.model:
                result.model.save(buffer := io.BytesIO())
                files[MODEL_FILE] = buffer.getvalue()
        except InputError as error:  # Its scores still hold.
            print(f"warning: {started.name} is scored, but {error}", file=sys.stderr)
            files[UNSAVED_FILE] = str(error).encode()
    data = job.settings.data
    if isinstance(data, SensorKeys) and data.files:
        save_setup(*drawn_setup(data), buffer := io.BytesIO())
        files["setup.png"] = buffer.getvalue()
    pictures = {name: gallery_image(gallery) for name, gallery in result.examples.galleries().items()}
    record = replace(
        started, scores=result.scores, facts=result.facts, converged=result.converged, pictures=list(pictures)
    )
    finish_run(store, record, files, pictures)
    return record


def _describe(error: Exception) -> str:
    text = " ".join(str(error).split())[:500]
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"


@cache
def _end_with(parent: int) -> None:
    """joblib's workers would otherwise go on after their sweep is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
