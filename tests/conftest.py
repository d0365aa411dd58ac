import os
import subprocess
import sys
from pathlib import Path

# Before NumPy loads: test processes share the cores, and BLAS threads that wait for each other crawl.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pandas as pd
import pytest
from hypothesis import settings

from eitrbf import simulate
from eitrbf.cli.main import main
from eitrbf.models.task import Task

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ.pop("MLFLOW_TRACKING_URI", None)


@pytest.fixture(scope="session")
def outside_data():
    if not (folder := os.environ.get("EITRBF_TEST_DATA")):
        pytest.skip("EITRBF_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def smoke():
    return simulate("data=smoke")


@pytest.fixture(scope="session")
def paper_data():
    return simulate("data=paper")


@pytest.fixture(scope="session")
def task_of():
    def make(dataset):
        train = dataset.splits["train"]
        return Task(
            exact=train.voltages,
            instrument=dataset.instrument,
            test_noise=(0.0, 0.05),
            geometry=dataset.geometry,
            phantoms=train.phantoms,
        )

    return make


class Shell:
    """Runs eitrbf in a folder of its own: in this process, or with `start` in another."""

    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, *words, code=0):
        returned = main(list(map(str, words)))
        out, err = self.capsys.readouterr()
        assert returned == code, out + err
        return out + err

    def start(self, *words, **options):
        command = [sys.executable, "-m", "eitrbf", *map(str, words)]
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
        )

    def results(self, runs_dir="runs"):
        """What results.csv would hold, without waiting for figures."""
        import io

        from eitrbf.report.results import results_csv
        from eitrbf.tracking.reading import read_records

        return pd.read_csv(io.StringIO(results_csv(read_records(self.store(runs_dir)))))

    def store(self, runs_dir="runs"):
        from eitrbf.tracking.store import open_store

        return open_store(Path(runs_dir).absolute(), create=False)


@pytest.fixture
def eitrbf(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return Shell(capsys)
