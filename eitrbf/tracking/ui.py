"""A lean MLflow UI on loopback, and a link that opens on the runs."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil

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


def check_port(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot use port {port}: {error}. Choose another with --port") from error


@contextmanager
def serving(store: Store, port: int) -> Iterator[tuple[str, subprocess.Popen]]:
    """The server's address once it answers, and its process, which ends with the block."""
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host",
        _HOST,
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    command += [
        "--backend-store-uri",
        store.uri,
        "--no-serve-artifacts",
        "--uvicorn-opts",
        "--log-level warning",
    ]
    command += ["--default-artifact-root", (store.runs_dir / ARTIFACTS).as_uri()]
    # Job execution would start a dozen more processes. With no PATH, the server cannot call on Docker.
    lean = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "PATH": ""}
    # The UI asks for features that a local store lacks, and the server would log each as an error.
    quiet = {"PYTHONWARNINGS": "ignore", "MLFLOW_LOGGING_LEVEL": "CRITICAL"}
    server = subprocess.Popen(command, env=os.environ | lean | quiet, stdout=subprocess.DEVNULL)
    try:
        while not _answers(port):
            if server.poll() is not None:
                raise InputError(f"the MLflow server stopped with exit code {server.returncode}")
            time.sleep(0.1)
        yield f"http://{_HOST}:{port}", server
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [*psutil.Process(server.pid).children(recursive=True), server]:
                with suppress(psutil.NoSuchProcess):
                    process.terminate()
        server.wait()


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
