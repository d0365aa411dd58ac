"""What a store holds, and deleting from it."""

import shutil
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from mlflow.entities import Run, ViewType

from eitrbf.tracking.advice import store_errors
from eitrbf.tracking.layout import artifact_folder
from eitrbf.tracking.reading import KEY_TAG, search
from eitrbf.tracking.store import Store

DELETED = "deleted"  # As in the UI, which leaves a run's files where they are.


@dataclass(frozen=True)
class StoredRun:
    run_id: str
    name: str
    status: str  # finished, failed, running, killed or deleted
    started: datetime
    model: str
    data: str
    folder: Path | None  # Of its files, if they are in the runs folder.


def stored_runs(store: Store, conditions: str = "") -> list[StoredRun]:
    """Oldest first, with those deleted runs whose files are still here."""
    runs = [
        _stored(store, run)
        for run in search(store, conditions, view=ViewType.ALL)
        if KEY_TAG in run.data.tags
    ]
    return [run for run in reversed(runs) if run.status != DELETED or run.folder]


def delete(store: Store, run: StoredRun) -> None:
    """The files go last, so that no run is ever listed without them."""
    if run.status != DELETED:
        with store_errors(store.place):
            store.client.delete_run(run.run_id)
    if run.folder:
        shutil.rmtree(run.folder)


def _stored(store: Store, run: Run) -> StoredRun:
    info = run.info
    folder = artifact_folder(store.runs_dir, info.run_id).parent
    return StoredRun(
        info.run_id,
        info.run_name,
        DELETED if info.lifecycle_stage == "deleted" else info.status.lower(),
        datetime.fromtimestamp(info.start_time / 1000),
        run.data.params.get("model", "?"),
        run.data.params.get("data", "?"),
        folder if folder.is_dir() else None,
    )
