import compileall
import os
import shutil
import socket
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

# Before NumPy loads: test processes share the cores, and BLAS threads that wait for each other crawl.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np
import pytest
from hypothesis import settings
from scipy.io import savemat

from benchmarks.ktc2023 import write_holdout
from eitrbf import ForwardModel, Protocol, load_results, ring_with_electrodes, simulate
from eitrbf.cli.config import Composer, build_model
from eitrbf.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
for variable in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "MLFLOW_EXPERIMENT_ID"):
    os.environ.pop(variable, None)


def pytest_configure():
    """Where Python writes no bytecode, each process that a test starts would compile the package again."""
    compileall.compile_dir(Path(__file__).parents[1] / "eitrbf", quiet=2)


def pytest_runtest_setup(item):
    """With EITRBF_TEST_EXTRAS, as in `.ci/run`, what a test lacks is a failure and no reason to skip."""
    lacking = {
        "torch": not find_spec("torch"),
        "browser": not shutil.which("chromium"),
        "latex": not shutil.which("pdflatex"),
    }
    for marker, is_lacking in lacking.items():
        if is_lacking and item.get_closest_marker(marker):
            (pytest.fail if os.environ.get("EITRBF_TEST_EXTRAS") else pytest.skip)(f"there is no {marker}")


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
def configured():
    """Builds a model as `model=NAME` and further overrides would."""

    def build(name, *overrides):
        return build_model(Composer().settings([f"model={name}", *overrides]).model)

    return build


@pytest.fixture(scope="session")
def holdout(tmp_path_factory):
    """Two simulated targets at level 7, in the evaluation layout."""
    folder = tmp_path_factory.mktemp("holdout")
    write_holdout(folder, (7,), targets=2, seed=1, rings=64)
    return folder


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return listener.getsockname()[1]

    return find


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
        return load_results(runs_dir)

    def store(self, runs_dir="runs"):
        from eitrbf.tracking.store import open_store

        return open_store(runs_dir, create=False)


@pytest.fixture
def eitrbf(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return Shell(capsys)


class Lab:
    """A simulated laboratory. It shares only the forward solver with the code under test."""

    # x, y, radius, conductivity
    PLASTIC = (0.45, 0.3, 0.2, 0.01)
    METAL = (-0.35, -0.35, 0.2, 100.0)

    @staticmethod
    @cache
    def potentials(*objects, electrodes=16, skip=0):
        """(drives, electrodes), with the current going in at electrode d and out at d + skip + 1."""
        identity = np.eye(electrodes)
        currents = identity - np.roll(identity, skip + 1, axis=0)
        protocol = Protocol(
            currents, np.tile(identity, (electrodes, 1)), np.arange(electrodes).repeat(electrodes)
        )
        mesh, ring = ring_with_electrodes(32, electrodes, 100 / electrodes, 0.05)
        conductivity = np.ones(len(mesh.triangles))
        for x, y, radius, value in objects:
            conductivity[np.hypot(*(mesh.centroids - (x, y)).T) < radius] = value
        return ForwardModel(mesh, ring, protocol).voltages(conductivity).reshape(electrodes, electrodes)

    def frame(self, *objects, electrodes=16, skip=0, start=None, step=1, driven=False):
        """Each drive's pairs from the first electrode, or from `start` electrodes after the drive."""
        values = []
        for drive, potentials in enumerate(self.potentials(*objects, electrodes=electrodes, skip=skip)):
            for place in range(electrodes):
                pair = place if start is None else (drive + step * (start + place)) % electrodes
                ends = [pair, (pair + 1) % electrodes]
                if driven or not {drive, (drive + skip + 1) % electrodes} & set(ends):
                    values.append(potentials[ends[1]] - potentials[ends[0]])
        return np.array(values)

    def sciospec(self, *objects, gains=(1,), spare_channels=0):
        """The text of a .eit file, with a frequency for each gain."""
        lines = ["4", "2", "Frame_1", "2020.07.08. 14:20:15.492"]
        for drive, potentials in enumerate(self.potentials(*objects)):
            lines.append(f"{drive + 1} {(drive + 1) % 16 + 1}")
            for gain in gains:
                channels = np.append(potentials * gain + 0.5j, np.zeros(spare_channels))
                lines.append("\t".join(map(str, channels.view(float))))
        return "\n".join(lines) + "\n"

    def kit4(self, *objects):
        """The variables of a KIT4 file, with the adjacent drives and those that skip one."""
        identity = np.eye(16)
        pairs = identity - np.roll(identity, 1, axis=0)
        currents = np.hstack([pairs, identity - np.roll(identity, 2, axis=0)])
        potentials = np.vstack([self.potentials(*objects), self.potentials(*objects, skip=1)])
        return {"CurrentPattern": 2 * currents, "MeasPattern": pairs, "Uel": 2 * (potentials @ pairs).T}

    @staticmethod
    def centre(mesh, image, sign):
        """Of the region that reaches half of the largest change of that sign."""
        change = sign * (image - 1)
        return np.average(mesh.centroids, axis=0, weights=mesh.areas * (change > change.max() / 2))


@pytest.fixture(scope="session")
def lab():
    return Lab()


@pytest.fixture(scope="session")
def kit4_folder(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit4")
    for name, objects in {"1_0": (), "1_1": (lab.PLASTIC, lab.METAL), "1_2": (lab.METAL,)}.items():
        savemat(folder / f"datamat_{name}.mat", lab.kit4(*objects))
    rows = [
        "1_1,resistive,circle,0.45,0.3,0.2",
        *(f"1_{n},conductive,circle,-0.35,-0.35,0.2" for n in (1, 2)),
    ]
    (folder / "targets.csv").write_text("\n".join(["case,kind,shape,x,y,size", *rows, ""]))
    return folder
