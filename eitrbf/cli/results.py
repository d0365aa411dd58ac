"""Makes one run, and keeps all that is to be logged of it in a folder."""

import io
import shutil
import sys
import traceback
import warnings
from dataclasses import replace
from pathlib import Path

from eitrbf.cli.config import build_model
from eitrbf.datasets.settings import SensorKeys
from eitrbf.errors import InputError
from eitrbf.experiment.examples import Examples
from eitrbf.experiment.job import Job
from eitrbf.experiment.record import Record
from eitrbf.tracking.layout import MODEL_FILE, UNSAVED_FILE

_LONGEST_ERROR = 500


def outcome_of(job: Job, request: Record) -> tuple[Record, dict[str, bytes]]:
    """The record and the files of the run, also if it fails."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message=".*within the limit of work")  # The tables say so.
            return _run(job, request)
    except (Exception, SystemExit) as error:
        return replace(request, error=describe(error)), {"traceback.txt": traceback.format_exc().encode()}


def describe(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"the model's code called sys.exit({error.code!r})"
    text = " ".join(str(error).split())[:_LONGEST_ERROR]
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"


def keep(folder: Path, record: Record, files: dict[str, bytes]) -> None:
    """The record is written last, so a folder that has one is whole."""
    shutil.rmtree(folder, ignore_errors=True)
    try:
        for name, content in {**files, Record.FILE: record.to_bytes()}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)  # The disk may be full.
        raise


def kept_record(folder: Path) -> Record | None:
    """Of a finished run that an earlier command could not log."""
    try:
        record = Record.from_bytes((folder / Record.FILE).read_bytes())
    except OSError, ValueError:
        return None
    return None if record.error else record


def _run(job: Job, request: Record) -> tuple[Record, dict[str, bytes]]:
    from eitrbf.datasets.setups import drawn_setup
    from eitrbf.report.pictures import gallery_png
    from eitrbf.report.setup import save_setup

    result = job.run(build_model(job.model))
    files = result.files | {Examples.FILE: result.examples.to_bytes()}
    try:
        if result.model:
            result.model.save(buffer := io.BytesIO())
            files[MODEL_FILE] = buffer.getvalue()
    except InputError as error:  # Its scores still hold.
        print(f"warning: {request.name} is scored, but {error}", file=sys.stderr)
        files[UNSAVED_FILE] = str(error).encode()
    data = job.settings.data
    if isinstance(data, SensorKeys) and data.files:
        save_setup(*drawn_setup(data), buffer := io.BytesIO())
        files["setup.png"] = buffer.getvalue()
    galleries = result.examples.galleries()
    files |= {f"{name}.png": gallery_png(gallery) for name, gallery in galleries.items()}
    record = replace(
        request,
        scores=result.scores,
        facts=result.facts,
        converged=result.converged,
        pictures=list(galleries),
    )
    return record, files
