"""A record and its files into the store."""

import re
import shutil
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from mlflow.entities import Metric, Param, RunTag
from PIL import Image

from eitrbf.experiment.record import Record, setting_text
from eitrbf.tracking.advice import store_errors
from eitrbf.tracking.description import description
from eitrbf.tracking.layout import artifact_folder
from eitrbf.tracking.provenance import provenance
from eitrbf.tracking.reading import (
    COMMAND_TAG,
    FILES_TAG,
    KEY_TAG,
    NAME_TAG,
    PRESET_TAG,
    REQUESTED_TAG,
    search,
)
from eitrbf.tracking.store import Store

BY_NOISE = " by noise in permille"  # MLflow's steps are whole numbers.
_HEADLINE = (
    "r2",
    "mse",
    "mae",
    "mse_var",
    "mae_var",
    "dice",
    "ssim",
    "psnr",
    "correlation",
    "dynamic_range",
    "lost_found",
    "lost_invented",
)
_NOTE_TAG = "mlflow.note.content"  # The UI shows it at the top of a run's page.
_LONGEST_VALUE = 5000  # MLflow refuses parameters above 6000 characters.
_COMPARABLE_PICTURES = ("test", "triple")


def start_run(store: Store, experiment: str, key: str, record: Record) -> Record:
    """Before the fit, so that what the model itself logs has a run to go to."""
    client = store.client
    with store_errors(store.place):
        _close_abandoned(store, experiment, key)
        tags = {KEY_TAG: key, COMMAND_TAG: record.command[:_LONGEST_VALUE], "eitrbf.code": record.code}
        tags |= provenance() | _labels(record)
        run_id = client.create_run(experiment, record.requested, tags, record.name[:250]).info.run_id
    return replace(record, run_id=run_id)


def finish_run(store: Store, record: Record, folder: Path) -> None:
    """`folder` has its files. The status is set last, so a run that is cut off never counts as finished."""
    client = store.client
    run_id = record.run_id
    with store_errors(store.place):
        logged = client.get_run(run_id).data  # By the model itself.
        taken = logged.params  # They cannot be changed.
        note = "\n\n".join(filter(None, [description(record), logged.tags.get(_NOTE_TAG)]))
        tags = {"eitrbf.converged": str(record.converged).lower(), _NOTE_TAG: note[:_LONGEST_VALUE]}
        tags[FILES_TAG] = "/".join(sorted(path.name for path in folder.iterdir() if path.is_file()))
        params = [
            Param(_safe(f"eitrbf.{name}" if name in taken else name), setting_text(value)[:_LONGEST_VALUE])
            for name, value in record.settings.items()
        ]
        client.log_batch(
            run_id, _metrics(record), params, [RunTag(*tag) for tag in tags.items()], synchronous=True
        )
        client.log_artifacts(run_id, str(folder))
        for name in _COMPARABLE_PICTURES:
            if name in record.pictures:  # Under a key, the UI sets it beside those of other runs.
                with Image.open(folder / f"{name}.png") as picture:
                    picture.encoderinfo = {"compress_level": 1}  # MLflow saves it anew.
                    client.log_image(run_id, picture, key=name, step=0, synchronous=True)
        client.set_terminated(run_id, "FINISHED" if record.error is None else "FAILED")


def relabel(store: Store, known: Record, request: Record) -> Record:
    """Mark a finished run as the one now wanted, with the presets, tags and any name of the new request.

    After an edit is undone, that is what puts the runs of the restored code back in the tables.
    """
    now = int(1000 * time.time())
    name = request.given_name
    tags = _labels(request) | {REQUESTED_TAG: str(now)} | ({"mlflow.runName": name[:250]} if name else {})
    with store_errors(store.place):
        store.client.log_batch(known.run_id, tags=[RunTag(*tag) for tag in tags.items()], synchronous=True)
    return replace(known, requested=now, name=name or known.name, given_name=name or known.given_name)


def _labels(record: Record) -> dict[str, str]:
    presets = {PRESET_TAG + _safe(name): text[:_LONGEST_VALUE] for name, text in record.presets.items()}
    name = {NAME_TAG: record.given_name} if record.given_name else {}
    return record.tags | presets | name


def _close_abandoned(store: Store, experiment: str, key: str) -> None:
    for run in list(
        search(store, f"tags.`{KEY_TAG}` = '{key}' AND attributes.status = 'RUNNING'", experiment)
    ):
        store.client.set_terminated(run.info.run_id, "KILLED")
        if store.is_local:  # Here the caller holds the key's lock, so nobody is still writing.
            shutil.rmtree(artifact_folder(store.runs_dir, run.info.run_id).parent, ignore_errors=True)


def _metrics(record: Record) -> list[Metric]:
    """Each score as a curve over noise, which the UI overlays across runs, and the main ones' means."""
    points = [(name, value, 0) for name, value in record.facts.items()]
    headline = defaultdict(list)
    for row in record.scores:
        split = row["split"]
        level = row["test_noise"]
        for name, value in row.items():
            if name in ("split", "test_noise", "frames") or value is None:
                continue
            if level is None or name in _HEADLINE:
                headline[f"{split}/{name}"].append(value)
            if level is not None:
                points.append((f"{split}{BY_NOISE}/{name}", value, round(1000 * level)))
    # A run's page lists them in this order.
    first = sorted(headline, key=lambda name: not name.startswith("test/"))
    points = [(name, fmean(headline[name]), 0) for name in first] + points
    now = int(1000 * time.time())
    return [Metric(_safe(name), float(value), now, step) for name, value, step in points]


def _safe(name: str) -> str:
    """One name with a character that MLflow refuses would sink the whole batch."""
    return re.sub(r"[^\w\-./ ]", "_", name)[:200]
