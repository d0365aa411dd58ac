"""A real MLflow server on loopback, with basic-auth."""

import os
import secrets
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import requests

from eitrbf import load_model, load_results

SMALL = ["run", "data=smoke", "data.image_rings=5", "test_noise=[0,0.05]"]
PASSWORD = secrets.token_hex(8)
AUTH = """\
[mlflow]
default_permission = NO_PERMISSIONS
database_uri = sqlite:///users.db
admin_username = admin
admin_password = {password}
auth_cache_ttl_seconds = 600
"""
# It counts its fits, and stops the server during the second.
SABOTEUR = """
import os, signal
from pathlib import Path
from sklearn.linear_model import Ridge

class Saboteur(Ridge):
    def fit(self, X, y):
        with Path("fits.txt").open("a") as file:
            print(self.alpha, file=file)
        if self.alpha == 2:
            os.killpg({server}, signal.SIGSTOP)
        return super().fit(X, y)
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory, free_port):
    folder = tmp_path_factory.mktemp("server")
    port = free_port()
    (folder / "auth.ini").write_text(AUTH.format(password=PASSWORD))
    options = (
        f"--host 127.0.0.1 --port {port} --workers 1 --app-name basic-auth --backend-store-uri sqlite:///s.db"
    )
    settings = {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "PATH": "",
        "MLFLOW_AUTH_CONFIG_PATH": str(folder / "auth.ini"),
        "MLFLOW_FLASK_SERVER_SECRET_KEY": secrets.token_hex(16),
    }
    command = [sys.executable, "-m", "mlflow", "server", *options.split()]
    process = subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, env=os.environ | settings, start_new_session=True
    )
    uri = f"http://127.0.0.1:{port}"
    try:
        deadline = time.monotonic() + 120
        while not is_up(uri):
            assert process.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.2)
        for user in ("ann", "bob"):
            as_admin(f"{uri}/api/2.0/mlflow/users/create", {"username": user, "password": PASSWORD})
        yield SimpleNamespace(uri=uri, pid=process.pid)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def as_admin(address, request):
    requests.post(address, json=request, auth=("admin", PASSWORD), timeout=60).raise_for_status()


def is_up(uri):
    with suppress(requests.ConnectionError):
        return requests.get(f"{uri}/health", timeout=60).ok


@pytest.fixture
def log_in(server, monkeypatch):
    def as_user(name, experiment="", password=PASSWORD):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server.uri)
        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", name)
        monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", password)
        monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", experiment)

    return as_user


def test_two_users_each_keep_their_runs(eitrbf, log_in, server):
    log_in("ann")
    eitrbf(*SMALL, "model=mean")
    (anns,) = load_results(filter="params.model = 'mean'").run_id.unique()
    experiment = eitrbf.store().client.get_run(anns).info.experiment_id

    log_in("bob")  # Her experiment is hidden from him, but holds the name.
    assert "Skipping" not in eitrbf(*SMALL, "model=mean")
    grant = {
        "username": "bob",
        "resource_type": "experiment",
        "resource_id": experiment,
        "permission": "READ",
    }
    as_admin(f"{server.uri}/api/3.0/mlflow/users/permissions/grant", grant)
    assert "Skipping 1 of 2" in eitrbf(*SMALL, "model=mean", "seed=0,1")
    assert "/#/experiments/" in eitrbf("ui")
    assert "does not allow you" in eitrbf("runs", "rm", anns, "--yes", code=2)
    assert load_results(filter="params.model = 'mean'").run_id.nunique() == 3

    log_in("bob", "eitrbf")
    assert "you may not write" in eitrbf(*SMALL, "runs_dir=refused", code=2)
    log_in("bob", password="forgotten")
    assert "MLFLOW_TRACKING_PASSWORD" in eitrbf(*SMALL, "runs_dir=refused", code=2)
    assert not Path("refused").exists()


def test_submitit_logs_to_the_server_and_export_reads_it(eitrbf, log_in, smoke):
    log_in("bob", "cluster")
    eitrbf(*SMALL, "reg=none,tikhonov", "hydra/launcher=submitit_local", "+hydra.job.env_set.X=1")
    assert not Path("runs/mlflow.db").exists()
    assert "Skipping 2 of 2" in eitrbf(*SMALL, "reg=none,tikhonov", "runs_dir=elsewhere")
    eitrbf("export", "--out", "out")
    results = pd.read_csv("out/results.csv")
    assert set(results.reg) == {"none", "tikhonov"}
    assert Path("out/figures/ranking_smoke_images.png").exists()
    assert load_model(results.run_id[0]).predict(smoke.frames("test")).shape == (100, 100)


def test_a_server_that_hangs_stops_the_sweep_and_costs_no_fit(eitrbf, log_in, server, monkeypatch):
    log_in("ann", "outage")
    Path("model").mkdir()
    Path("saboteur.py").write_text(SABOTEUR.format(server=server.pid))
    Path("model/saboteur.yaml").write_text("_target_: saboteur.Saboteur\nalpha: 1\n")
    sweep = [*SMALL, "--config-dir", ".", "model=saboteur", "model.alpha=1,2,3"]
    # The longest that a request can take, with its pauses.
    retries = int(os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"])
    assert (retries + 1) * int(os.environ["MLFLOW_HTTP_REQUEST_TIMEOUT"]) + 2**retries < 30
    try:
        with monkeypatch.context() as patch:
            patch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
            printed = eitrbf(*sweep, code=2)
    finally:
        os.killpg(server.pid, signal.SIGCONT)
    assert all(text in printed for text in ("does not answer", "unlogged: 1"))

    eitrbf(*sweep)
    assert Path("fits.txt").read_text().split() == ["1", "2", "3"]
    assert eitrbf.results().run_id.nunique() == 3
    assert not list(Path("runs/unlogged").iterdir())
