"""Python functions that reach into the store of runs."""

import io
import re
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from eitrbf.errors import InputError
from eitrbf.files import user_path
from eitrbf.sources import make_importable
from eitrbf.tracking.layout import MODEL_FILE, UNSAVED_FILE, artifact_folder, tracking_uri

if TYPE_CHECKING:
    import pandas as pd

    from eitrbf.saved.model import SavedModel


def load_model(
    source: str | Path,
    runs_dir: str | Path = "runs",
    *,
    config_dir: str | Path | None = None,
    trust_code: bool = False,
) -> SavedModel:
    """The fitted model of a run, by the run's ID or by the path of its `model.npz`.

    A model made of a user's own classes needs their code. It loads if the very same modules can be imported,
    also from `config_dir`. Otherwise it is refused, unless `trust_code` lets the stored ones run.
    """
    from eitrbf.saved.model import load

    if config_dir is not None:
        make_importable([str(user_path(config_dir).resolve())])
    if not re.fullmatch("[0-9a-f]{32}", str(source)):
        if not user_path(source).exists():
            raise InputError(f"{source} is neither a model file nor a run ID of 32 hexadecimal digits")
        return load(user_path(source), None, trust_code)
    local = artifact_folder(user_path(runs_dir), str(source)) / MODEL_FILE
    if not tracking_uri() and local.exists():  # Spares the seconds that MLflow takes to start.
        return load(local, f"of run {source}", trust_code)

    from eitrbf.tracking.reading import read_artifact
    from eitrbf.tracking.store import open_store

    store = open_store(runs_dir, create=False)
    try:
        content = read_artifact(store, str(source), MODEL_FILE)
    except OSError as error:
        raise InputError(
            f"run {source} has no {MODEL_FILE}: its {UNSAVED_FILE}, if it has one, says why"
        ) from error
    return load(io.BytesIO(content), f"of run {source}", trust_code)


def load_results(
    runs_dir: str | Path = "runs", *, per_phantom: bool = False, filter: str = ""
) -> pd.DataFrame:
    """What `results.csv` holds: a row for each finished run, split and test noise.

    per_phantom: a row for each phantom of those instead, with its scores and the run's name, model, data and seed.
    filter: only the runs that match, such as "params.model = 'noser'".
    """
    import pandas as pd

    from eitrbf.experiment import phantom_scores
    from eitrbf.report.results import phantom_frame, results_frame
    from eitrbf.tracking.reading import read_artifact, read_records
    from eitrbf.tracking.store import open_store

    store = open_store(runs_dir, create=False)
    records = [record for record in read_records(store, filter) if record.error is None]
    if not per_phantom:
        return results_frame(records).infer_objects()
    frames = [pd.DataFrame()]
    for record in records:
        try:
            content = read_artifact(store, record.run_id, phantom_scores.FILE)
        except OSError:
            warnings.warn(f"runs with no {phantom_scores.FILE}, as before 0.3.0, are left out", stacklevel=2)
            continue
        frames.append(phantom_frame(record, phantom_scores.from_bytes(content)))
    return pd.concat(frames, ignore_index=True)
