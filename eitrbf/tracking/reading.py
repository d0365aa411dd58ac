"""Records and artifacts out of the store."""

import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mlflow.artifacts import download_artifacts
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException

from eitrbf.errors import InputError, StoreError
from eitrbf.experiment.record import Record
from eitrbf.tracking.advice import is_lasting, store_errors
from eitrbf.tracking.experiments import experiments_to_read
from eitrbf.tracking.layout import artifact_folder
from eitrbf.tracking.store import Store

KEY_TAG = "eitrbf.key"
COMMAND_TAG = "eitrbf.command"
PRESET_TAG = "eitrbf.experiment."
REQUESTED_TAG = "eitrbf.requested"
NAME_TAG = "eitrbf.name"
FILES_TAG = "eitrbf.files"  # The artifacts that make a run whole, with a "/" between them.
_PAGE = 200  # A busy server can send so many runs before a request times out.


def search(
    store: Store, conditions: str = "", experiment: str | None = None, view: int = ViewType.ACTIVE_ONLY
) -> Iterator[Run]:
    """Newest first, page by page."""
    with store_errors(store.place):
        experiments = [experiment] if experiment else experiments_to_read(store)
        token = None
        while experiments:
            page = store.client.search_runs(experiments, conditions, view, _PAGE, page_token=token)
            yield from page
            if not (token := page.token):
                return


def read_records(store: Store, conditions: str = "") -> list[Record]:
    """Finished and failed runs, oldest first. Runs that were cut off are not among them."""
    try:
        runs = [run for run in search(store, conditions) if KEY_TAG in run.data.tags]
    except InputError as error:
        if isinstance(error, StoreError) or not conditions:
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


def finished_record(store: Store, experiment: str, key: str) -> Record | None:
    """Of a run that still has all of its files."""
    for run in search(store, f"tags.`{KEY_TAG}` = '{key}' AND attributes.status = 'FINISHED'", experiment):
        needed = set(run.data.tags.get(FILES_TAG, Record.FILE).split("/"))
        if needed <= _artifact_names(store, run) and (record := _record(store, run)):
            return record
    return None


def _artifact_names(store: Store, run: Run) -> set[str]:
    if store.is_local:
        return {path.name for path in artifact_folder(store.runs_dir, run.info.run_id).glob("*")}
    with store_errors(store.place):
        return {artifact.path for artifact in store.client.list_artifacts(run.info.run_id)}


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
    address = f"{run.info.artifact_uri}/{name}"
    with tempfile.TemporaryDirectory() as folder, store_errors(store.place):
        try:
            return Path(download_artifacts(address, dst_path=folder, tracking_uri=store.uri)).read_bytes()
        except MlflowException as error:
            if is_lasting(error):  # The file may well be there.
                raise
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
    except OSError, ValueError, KeyError, TypeError:
        return None
    return record if (record.error is None) == (run.info.status == "FINISHED") else None
