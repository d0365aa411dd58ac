"""The SQLite file in a runs folder: made safely, and kept pointing at its own artifacts."""

import os
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import mlflow
from mlflow import MlflowClient
from platformdirs import user_cache_path
from sqlalchemy import URL

from eitrbf.errors import InputError
from eitrbf.files import replacing
from eitrbf.tracking.layout import ARTIFACTS, DATABASE, EXPERIMENT_TAG


def _allow_percent_in_install_path() -> None:
    """MLflow gives Alembic the path of its migrations unescaped, and Alembic reads % as a template."""
    from alembic.config import Config

    original = Config.set_main_option

    def escaping(self: Config, name: str, value: str) -> None:
        is_raw_path = name == "script_location" and Path(value).is_dir()
        original(self, name, value.replace("%", "%%") if is_raw_path else value)

    Config.set_main_option = escaping  # type: ignore[method-assign]


if "%" in mlflow.__file__:
    _allow_percent_in_install_path()


def database_uri(path: Path) -> str:
    return URL.create("sqlite", database=str(path)).render_as_string()


def create_database(path: Path) -> None:
    """Call under the folder's lock. An interrupted migration must not leave a store that never opens.

    MLflow takes seconds to build an empty store, so one is kept in the user's cache folder, to be copied.
    """
    kept = user_cache_path("eitrbf") / f"empty-mlflow-{mlflow.__version__}.db"
    if os.access(kept, os.R_OK):
        content = kept.read_bytes()
    else:
        content = _empty_database()
        with suppress(OSError), replacing(kept) as file:
            file.write(content)
    with replacing(path) as file:
        file.write(content)


def _empty_database() -> bytes:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder) / DATABASE
        MlflowClient(database_uri(path))
        # MLflow's own first experiment names the working folder, which is not that of the stores to come.
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE experiments SET artifact_location = 'mlruns/0'")
        return path.read_bytes()


def schema_revision(path: Path) -> str | None:
    """None if the file is no store. MLflow would make one of any path that it is asked to open."""
    if not path.is_file():
        return None
    try:
        with closing(sqlite3.connect(path, timeout=30)) as database:
            if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'latest_metrics'").fetchone():
                return None
            return database.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]
    except sqlite3.DatabaseError as error:
        raise InputError(f"cannot open the MLflow store {path}: {error}") from error


def follow_move(runs_dir: Path) -> None:
    """MLflow stores artifact paths whole. Point them at this folder if it was moved or copied."""
    here = (runs_dir / ARTIFACTS).as_uri()
    ours = "experiment_id IN (SELECT experiment_id FROM experiment_tags WHERE key = :tag)"
    values = {"here": here, "tag": EXPERIMENT_TAG}
    try:
        with closing(sqlite3.connect(runs_dir / DATABASE, timeout=30)) as database, database:
            moved = f"SELECT 1 FROM experiments WHERE {ours} AND artifact_location != :here"
            if database.execute(moved, values).fetchone():
                database.execute(
                    f"UPDATE runs SET artifact_uri = :here || '/' || run_uuid || '/artifacts' WHERE {ours}",
                    values,
                )
                database.execute(f"UPDATE experiments SET artifact_location = :here WHERE {ours}", values)
    except sqlite3.DatabaseError as error:
        # A read-only copy can still be exported, since we find artifacts from the folder.
        if not error.sqlite_errorname.startswith("SQLITE_READONLY"):
            raise InputError(f"cannot open the MLflow store {runs_dir / DATABASE}: {error}") from error
