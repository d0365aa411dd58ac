"""Where things are kept. Unlike its neighbours, this imports in no time."""

import os
from pathlib import Path

DATABASE = "mlflow.db"
ARTIFACTS = "artifacts"
LOCKS = "cache/locks"
UNLOGGED = "unlogged"  # Holds each result from the end of its fit until the store has it.
MODEL_FILE = "model.npz"
UNSAVED_FILE = "model_not_saved.txt"
EXPERIMENT_TAG = "eitrbf"  # Marks our experiments, whatever a user renames them to.


def tracking_uri() -> str | None:
    """The store that takes the place of the runs folder's own, if any."""
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def unlogged_folder(runs_dir: Path, key: str) -> Path:
    return runs_dir / UNLOGGED / key


def artifact_folder(runs_dir: Path, run_id: str) -> Path:
    return runs_dir / ARTIFACTS / run_id / "artifacts"
