"""Where things are kept. Unlike its neighbours, this imports in no time."""

import os
from pathlib import Path

DATABASE = "mlflow.db"
ARTIFACTS = "artifacts"
MODEL_FILE = "model.npz"
UNSAVED_FILE = "model_not_saved.txt"


def tracking_uri() -> str | None:
    """The store that takes the place of the runs folder's own, if any."""
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def artifact_folder(runs_dir: Path, run_id: str) -> Path:
    return runs_dir / ARTIFACTS / run_id / "artifacts"
