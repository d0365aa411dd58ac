"""Opens the store of a runs folder, or the server that MLFLOW_TRACKING_URI names."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path

import requests
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import ViewType
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from eitrbf.errors import InputError
from eitrbf.tracking.database import (
    EXPERIMENT_TAG,
    create_database,
    database_uri,
    follow_move,
)
from eitrbf.tracking.layout import ARTIFACTS, DATABASE, tracking_uri


@dataclass(frozen=True)
class Store:
    client: MlflowClient
    uri: str
    runs_dir: Path
    is_local: bool

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @property
    def place(self) -> str:
        """For messages, without a password."""
        return str(self.runs_dir) if self.is_local else _without_password(self.uri)

    def experiments(self) -> list[str]:
        found = self.client.search_experiments(
            filter_string=f"tags.{EXPERIMENT_TAG} = 'true'", order_by=["creation_time"]
        )
        return [experiment.experiment_id for experiment in found]

    def experiment(self) -> str:
        """The one that new runs go to."""
        while not (existing := self.experiments()):
            # A deleted experiment still holds its name.
            same = self.client.search_experiments(ViewType.ALL, filter_string="name LIKE 'eitrbf%'")
            names = ("eitrbf" if number == 1 else f"eitrbf-{number}" for number in count(1))
            name = next(name for name in names if name not in {experiment.name for experiment in same})
            location = None if self.is_server else (self.runs_dir / ARTIFACTS).as_uri()
            try:
                if not self.experiments():
                    self.client.create_experiment(name, location, {EXPERIMENT_TAG: "true"})
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":  # Another machine was first.
                    raise
        return existing[0]


@cache
def open_store(runs_dir: Path, *, create: bool) -> Store:
    runs_dir = runs_dir.expanduser().resolve()
    if uri := tracking_uri():
        _check_server(uri)
        with store_errors(_without_password(uri)):
            store = Store(MlflowClient(uri), uri, runs_dir, is_local=False)
            if create:
                store.experiment()
        return store

    path = runs_dir / DATABASE
    with store_errors(str(path)):
        if not create:
            if not path.is_file():
                raise InputError(f"{runs_dir} holds no runs. Make some with `eitrbf run`, or pass --runs-dir")
            return _local_store(runs_dir)
        runs_dir.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                create_database(path)
            store = _local_store(runs_dir)
            store.experiment()
            return store


def _local_store(runs_dir: Path) -> Store:
    follow_move(runs_dir)
    uri = database_uri(runs_dir / DATABASE)
    return Store(MlflowClient(uri), uri, runs_dir, is_local=True)


@contextmanager
def store_errors(place: str) -> Iterator[None]:
    try:
        yield
    except (MlflowException, SQLAlchemyError) as error:
        raise InputError(f"MLflow, at {place}: {_without_password(str(error).splitlines()[0])}") from error


def _check_server(uri: str) -> None:
    """MLflow's client would retry a dead server for minutes."""
    if not uri.startswith(("http://", "https://")):
        return
    try:
        requests.get(f"{uri.rstrip('/')}/health", timeout=5, allow_redirects=False)
    except requests.exceptions.SSLError:
        return  # It answered. MLflow has its own settings for certificates.
    except requests.RequestException as error:
        raise InputError(
            f"the tracking server {_without_password(uri)} does not answer ({type(error).__name__}). "
            "Start it, or unset MLFLOW_TRACKING_URI to use the runs folder"
        ) from error


def _without_password(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)
