"""Gives a place to what users' models log themselves, as with `mlflow.log_metric`."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass


@dataclass(frozen=True)
class Destination:
    uri: str
    experiment: str


@contextmanager
def logging_to(destination: Destination, run_id: str) -> Iterator[None]:
    """MLflow resumes this run at a model's first call, and costs nothing if there is none."""
    place = {
        "MLFLOW_TRACKING_URI": destination.uri,
        "MLFLOW_EXPERIMENT_ID": destination.experiment,
        "MLFLOW_RUN_ID": run_id,
    }
    with _environment(place):
        yield


@contextmanager
def logging_nowhere() -> Iterator[None]:
    """For models that are built only to be checked."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        place = {"MLFLOW_TRACKING_URI": f"sqlite:///{folder}/unused.db"}
        with _environment(place):
            yield


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    ours = ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "MLFLOW_EXPERIMENT_ID", "MLFLOW_RUN_ID")
    before = {name: os.environ.pop(name) for name in ours if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        mlflow = sys.modules.get("mlflow")
        while mlflow and (run := mlflow.active_run()):  # The next model must not log there.
            is_ours = run.info.run_id == variables.get("MLFLOW_RUN_ID")
            with suppress(mlflow.MlflowException):  # A lost store must not cost the fit.
                mlflow.end_run("RUNNING" if is_ours else "FINISHED")
        for name in ours:
            os.environ.pop(name, None)
        os.environ.update(before)
