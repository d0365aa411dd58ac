"""Opens the store of a runs folder, or the one that MLFLOW_TRACKING_URI names."""

import os
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from sqlalchemy import make_url

from eitrbf.errors import InputError
from eitrbf.files import user_path
from eitrbf.tracking.advice import (
    NEWER_SCHEMA,
    check_address,
    is_known_schema,
    store_errors,
    without_password,
)
from eitrbf.tracking.database import create_database, database_uri, follow_move, schema_revision
from eitrbf.tracking.layout import DATABASE, tracking_uri


@dataclass(frozen=True)
class Store:
    client: MlflowClient
    uri: str
    runs_dir: Path
    is_local: bool  # Whether it is the runs folder's own.
    experiment_name: str | None  # That the user asks for.

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @property
    def place(self) -> str:
        """For messages."""
        return str(self.runs_dir) if self.is_local else without_password(self.uri)


def open_store(runs_dir: str | Path, *, create: bool) -> Store:
    runs_dir = user_path(runs_dir).resolve()
    if uri := tracking_uri():
        return _named_store(uri, runs_dir, create)
    path = runs_dir / DATABASE
    with store_errors(str(path)):
        if not _is_store(path, create):
            raise InputError(f"{runs_dir} holds no runs. Make some with `eitrbf run`, or pass --runs-dir")
        follow_move(runs_dir)
        return _connected(database_uri(path), runs_dir, is_local=True)


def _named_store(uri: str, runs_dir: Path, create: bool) -> Store:
    check_address(uri)
    with store_errors(without_password(uri)):
        if uri.startswith("sqlite"):
            path = Path(make_url(uri).database or "").absolute()
            if not _is_store(path, create):
                raise InputError(
                    f"MLFLOW_TRACKING_URI names {path}, which is no MLflow store. Check its spelling: an absolute "
                    "path needs four slashes, as in sqlite:////home/me/mlflow.db"
                )
        return _connected(uri, runs_dir, is_local=False)


def _connected(uri: str, runs_dir: Path, *, is_local: bool) -> Store:
    client = MlflowClient(uri)
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or None
    if name is None and (number := os.environ.get("MLFLOW_EXPERIMENT_ID")):
        name = client.get_experiment(number).name
    return Store(client, uri, runs_dir, is_local, name)


def _is_store(path: Path, create: bool) -> bool:
    """Looked at before MLflow opens it, which would try to migrate even a newer one."""
    if create:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists() or not path.stat().st_size:
                create_database(path)
    revision = schema_revision(path)
    if revision and not is_known_schema(revision):
        raise InputError(f"the store {path} {NEWER_SCHEMA}")
    return revision is not None
