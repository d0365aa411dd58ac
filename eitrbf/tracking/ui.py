"""A lean MLflow UI on loopback, and a link that opens on the runs."""

import json
import logging
import os
import socket
import warnings
from collections.abc import Callable
from typing import Any

from eitrbf.errors import InputError
from eitrbf.tracking.layout import ARTIFACTS
from eitrbf.tracking.store import Store, store_errors
from eitrbf.tracking.writing import BY_NOISE

_HOST = "127.0.0.1"
_PARAMETERS = ("model", "data", "reg", "width", "k", "lam", "noise", "seed")
_METRICS = ("test/mse", "test/mae", "test/r2", "triple/mse", "time/fit")


def runs_link(store: Store, base: str) -> str:
    """The runs table with useful columns. A shared view is internal to the UI; without it the link still opens."""
    columns = [f"params.`{name}`" for name in _PARAMETERS] + [f"metrics.`{name}`" for name in _METRICS]
    view: dict[str, Any] = {
        "selectedColumns": columns,
        "orderByKey": "attributes.start_time",
        "orderByAsc": False,
    }
    view |= _first_charts()
    with store_errors(store.place):
        experiment = store.experiment()
        store.client.set_experiment_tag(experiment, "mlflow.sharedViewState.eitrbf", json.dumps(view))
    return f"{base.rstrip('/')}/#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey=eitrbf"


def _first_charts() -> dict[str, Any]:
    """Error against noise, and the runs' pictures side by side, above the charts that the UI adds itself."""
    curve = f"test{BY_NOISE}/mse"
    charts = {
        "Error against noise": {
            "type": "LINE",
            "metricKey": curve,
            "selectedMetricKeys": [curve],
            "scaleType": "log",
        }
        | {"xAxisKey": "step", "xAxisScaleType": "linear", "lineSmoothness": 0, "runsCountToCompare": 30},
        "Pictures": {
            "type": "IMAGE",
            "imageKeys": ["test", "triple"],
            "showRunParams": False,
            "step": 0,
            "runsCountToCompare": 10,
        },
    }
    shared = {"deleted": False, "isGenerated": False}
    layout = {"display": True, "isReordered": True, "columns": 1, "cardHeight": 480}
    return {
        "compareRunSections": [{"uuid": name, "name": name, **layout, **shared} for name in charts],
        "compareRunCharts": [
            {"uuid": f"{name} chart", "metricSectionId": name, **chart, **shared}
            for name, chart in charts.items()
        ],
        "isAccordionReordered": True,
    }


def listen(port: int) -> tuple[socket.socket, str]:
    """A socket on loopback, and its address."""
    try:
        listener = socket.create_server((_HOST, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot use port {port}: {error}. Choose another with --port") from error
    return listener, f"http://{_HOST}:{listener.getsockname()[1]}"


def serve(store: Store, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    """Serve MLflow's own app from this process until it is interrupted. `mlflow server` would start 16."""
    # With no PATH, the server cannot call on Docker or any other program.
    os.environ.update(PATH="", MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false")
    # The UI asks for features that a local store lacks, and the server would log each as an error.
    logging.getLogger("mlflow").setLevel(logging.CRITICAL)
    warnings.simplefilter("ignore")

    import uvicorn
    from mlflow.server import constants

    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = store.uri
    os.environ[constants.REGISTRY_STORE_URI_ENV_VAR] = store.uri
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = (store.runs_dir / ARTIFACTS).as_uri()
    config = uvicorn.Config("mlflow.server.fastapi_app:app", log_level="warning", timeout_graceful_shutdown=2)
    config.load()
    on_ready()
    uvicorn.Server(config).run([listener])
