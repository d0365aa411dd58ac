"""A lean MLflow UI on loopback, and a link that opens on the runs."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from eitrbf.errors import InputError
from eitrbf.tracking.database import ARTIFACTS
from eitrbf.tracking.store import Store, store_errors

_HOST = "127.0.0.1"
_PARAMETERS = ("model", "data", "reg", "width", "k", "lam", "noise", "seed")
_METRICS = ("test/mse", "test/mae", "test/r2", "triple/mse", "time/fit")


def runs_link(store: Store, base: str) -> str:
    """The runs table with useful columns. A shared view is internal to the UI; without it the link still opens."""
    columns = [f"params.`{name}`" for name in _PARAMETERS] + [f"metrics.`{name}`" for name in _METRICS]
    view = {"selectedColumns": columns, "orderByKey": "attributes.start_time", "orderByAsc": False}
    with store_errors(store.place):
        experiment = store.experiment()
        store.client.set_experiment_tag(experiment, "mlflow.sharedViewState.eitrbf", json.dumps(view))
    return f"{base.rstrip('/')}/#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey=eitrbf"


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
    server = subprocess.Popen(command, env=os.environ | lean, stdout=subprocess.DEVNULL)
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
