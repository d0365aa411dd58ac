"""Python functions that reach into the store of runs."""

import io
import re
from pathlib import Path
from typing import TYPE_CHECKING

from eitrbf.errors import InputError
from eitrbf.tracking.layout import MODEL_FILE, artifact_folder, tracking_uri

if TYPE_CHECKING:
    from eitrbf.saved.model import SavedModel


def load_model(source: str | Path, runs_dir: str | Path = "runs") -> "SavedModel":
    """The fitted model of a run, by the run's ID or by the path of its `model.npz`."""
    from eitrbf.saved.model import load

    if not re.fullmatch("[0-9a-f]{32}", str(source)):
        if not Path(source).exists():
            raise InputError(f"{source} is neither a model file nor a run ID of 32 hexadecimal digits")
        return load(source)
    local = artifact_folder(Path(runs_dir).expanduser(), str(source)) / MODEL_FILE
    if not tracking_uri() and local.exists():  # Spares the seconds that MLflow takes to start.
        return load(local)

    from eitrbf.tracking.reading import read_artifact
    from eitrbf.tracking.store import open_store

    store = open_store(Path(runs_dir).absolute(), create=False)
    try:
        content = read_artifact(store, str(source), MODEL_FILE)
    except OSError as error:
        raise InputError(
            f"run {source} has no {MODEL_FILE}: only built-in models on simulated data are saved"
        ) from error
    return load(io.BytesIO(content), f"of run {source}")
