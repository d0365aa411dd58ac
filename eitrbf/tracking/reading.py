"""Records and artifacts out of the store."""

import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mlflow.entities import Run
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from eitrbf.errors import InputError
from eitrbf.experiment.record import Record
from eitrbf.tracking.layout import artifact_folder
from eitrbf.tracking.store import Store, store_errors

KEY_TAG = "eitrbf.key"
COMMAND_TAG = "eitrbf.command"
PRESET_TAG = "eitrbf.experiment."
REQUESTED_TAG = "eitrbf.requested"
NAME_TAG = "eitrbf.name"


def search(store: Store, conditions: str = "") -> Iterator[Run]:
    """Newest first, page by page."""
    with store_errors(store.place):
        experiments = store.experiments()
        token = None
        while experiments:
            page = store.client.search_runs(experiments, conditions, max_results=1000, page_token=token)
            yield from page
            if not (token := page.token):
                return


def read_records(store: Store, conditions: str = "") -> list[Record]:
    """Finished and failed runs, oldest first. Runs that were cut off are not among them."""
    try:
        runs = [run for run in search(store, conditions) if KEY_TAG in run.data.tags]
    except InputError as error:
        if not conditions:
            raise
        raise InputError(f"{error} A filter reads: params.reg = 'lasso'") from error
    with ThreadPoolExecutor(8 if store.is_server else 1) as pool:
        records = list(pool.map(lambda run: _record(store, run), runs))
    lost = [
        run for run, record in zip(runs, records, strict=True) if not record and run.info.status == "FINISHED"
    ]
    if lost:
        print(
            f"warning: {len(lost)} runs, such as {lost[0].info.run_id}, have lost their {Record.FILE} and are "
            "left out. Their sweep's command makes them again.",
            file=sys.stderr,
        )
    return [record for record in reversed(records) if record]


def finished_record(store: Store, key: str) -> Record | None:
    runs = search(store, f"tags.`{KEY_TAG}` = '{key}' AND attributes.status = 'FINISHED'")
    return next(filter(None, (_record(store, run) for run in runs)), None)


def read_artifact(store: Store, run_id: str, name: str) -> bytes:
    """Raises OSError if the run has no such file."""
    if store.is_local and (folder := artifact_folder(store.runs_dir, run_id)).is_dir():
        return (folder / name).read_bytes()  # Asking the store for the run would take twenty times as long.
    with store_errors(store.place):
        run = store.client.get_run(run_id)
    return _download(store, run, name)


def _download(store: Store, run: Run, name: str) -> bytes:
    if store.is_local:
        return (artifact_folder(store.runs_dir, run.info.artifact_uri.split("/")[-2]) / name).read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        try:
            repository = get_artifact_repository(run.info.artifact_uri, tracking_uri=store.uri)
            return Path(repository.download_artifacts(name, folder)).read_bytes()
        except MlflowException as error:
            raise OSError(f"cannot download {name} of run {run.info.run_id}") from error


def _record(store: Store, run: Run) -> Record | None:
    if run.info.status not in ("FINISHED", "FAILED"):
        return None
    tags = run.data.tags
    try:
        record = Record.from_bytes(
            _download(store, run, Record.FILE),
            run_id=run.info.run_id,
            name=run.info.run_name,
            given_name=tags.get(NAME_TAG, ""),
            requested=int(tags.get(REQUESTED_TAG, run.info.start_time)),
            command=tags.get(COMMAND_TAG, ""),
            presets={tag.removeprefix(PRESET_TAG): tags[tag] for tag in tags if tag.startswith(PRESET_TAG)},
            tags={tag: value for tag, value in tags.items() if "." not in tag},
        )
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return record if (record.error is None) == (run.info.status == "FINISHED") else None
