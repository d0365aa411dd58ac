"""All that a sweep asks of the store."""

from pathlib import Path

from eitrbf.experiment.record import Record
from eitrbf.tracking.advice import store_errors
from eitrbf.tracking.experiments import own_experiment
from eitrbf.tracking.own_logs import Destination
from eitrbf.tracking.reading import finished_record, read_artifact
from eitrbf.tracking.store import open_store
from eitrbf.tracking.writing import finish_run, relabel, start_run


class Logbook:
    """Arguments and results are plain data, since the caller may be in another process: see `clerk.py`."""

    def open(self, runs_dir: Path) -> Destination:
        """Call it first. It fails unless this user may write."""
        self._store = open_store(runs_dir, create=True)
        self._experiment = own_experiment(self._store)
        return Destination(self._store.uri, self._experiment)

    def find(self, key: str, request: Record) -> Record | None:
        """The finished run of that key, now marked as wanted by this request."""
        known = finished_record(self._store, self._experiment, key)
        return known and relabel(self._store, known, request)

    def start(self, key: str, request: Record) -> Record:
        return start_run(self._store, self._experiment, key, request)

    def finish(self, record: Record, folder: Path) -> None:
        finish_run(self._store, record, folder)

    def abandon(self, run_id: str) -> None:
        with store_errors(self._store.place):
            self._store.client.set_terminated(run_id, "KILLED")

    def read(self, run_id: str, name: str) -> bytes:
        return read_artifact(self._store, run_id, name)
