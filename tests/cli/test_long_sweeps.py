"""Sweeps in processes of their own: killed, crowded, short of disk, and with models that fail."""

import os
import resource
import signal
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest
import requests

from eitrbf.tracking.reading import search

SMALL = ["run", "data=smoke", "data.image_rings=5", "test_noise=[0,0.05]"]
SWEEP = [*SMALL, "reg=none,tikhonov,augment", "seed=0,1,2,3"]
COLUMNS = ["reg", "seed", "split", "test_noise", "mse", "mae"]


def table(eitrbf, folder="runs"):
    return eitrbf.results(folder)[COLUMNS].sort_values(COLUMNS[:4], ignore_index=True)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def count(pattern):
    try:
        return len(list(Path("runs").glob(pattern)))
    except FileNotFoundError:  # A draft was renamed under us.
        return 0


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_killed_parallel_sweep_ends_with_the_undisturbed_table(eitrbf):
    eitrbf(*SWEEP, "runs_dir=calm")  # First, or each worker that is killed would compile the kernels anew.
    parallel = [*SWEEP, "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
    moments = [
        ("mlflow.lock", 1, signal.SIGKILL, os.killpg),
        ("cache/split-*", 1, signal.SIGKILL, os.killpg),
        ("artifacts/*", 1, signal.SIGKILL, os.kill),
        ("artifacts/*", 4, signal.SIGTERM, os.kill),
        ("artifacts/*", 7, signal.SIGINT, os.killpg),
    ]
    for pattern, number, which, send in moments:
        sweep = eitrbf.start(
            *parallel, start_new_session=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        )
        wait_for(lambda: count(pattern) >= number)  # noqa: B023
        workers = psutil.Process(sweep.pid).children(recursive=True)
        send(sweep.pid, which)
        assert sweep.wait(60) != 0
        wait_for(lambda: not any(map(alive, workers)), 60)  # noqa: B023
        sweep.stdout.close()
    last = eitrbf.start(*parallel)
    assert "Skipping" in last.communicate()[0]
    assert last.returncode == 0
    assert "RUNNING" not in {run.info.status for run in search(eitrbf.store())}
    assert count("cache/split-*/") == 4 * 4

    pd.testing.assert_frame_equal(table(eitrbf), table(eitrbf, "calm"), rtol=1e-6)


def test_four_processes_on_one_empty_folder(eitrbf):
    sweeps = [eitrbf.start(*SMALL, f"k={5 + number // 2}") for number in range(4)]
    outputs = [sweep.communicate()[0] for sweep in sweeps]
    assert [sweep.returncode for sweep in sweeps] == [0] * 4, outputs
    assert sorted(eitrbf.results().groupby("run_id").k.first()) == [5, 6]


def test_after_a_full_disk_the_same_command_finishes(eitrbf):
    eitrbf(*SMALL, "k=5")

    def no_file_above_a_megabyte():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    words = [*SMALL, "k=5", "data.train=400,1000"]
    sweep = eitrbf.start(*words, preexec_fn=no_file_above_a_megabyte)
    output = sweep.communicate()[0]
    assert sweep.returncode != 0
    assert "Traceback" not in output
    assert eitrbf.results().run_id.nunique() == 1
    eitrbf(*words)
    assert eitrbf.results().run_id.nunique() == 2


OWN_MODEL = """
from sklearn.linear_model import Ridge
from weights import SCALE

class Fussy(Ridge):
    def fit(self, X, y):
        if self.alpha == 2:
            raise RuntimeError("two is too many")
        return super().fit(X, SCALE * y)
"""


def test_a_failing_job_is_logged_and_edited_code_runs_again(eitrbf):
    Path("mine/model").mkdir(parents=True)
    Path("mine/fussy.py").write_text(OWN_MODEL)
    Path("mine/model/fussy.yaml").write_text("_target_: fussy.Fussy\nalpha: 1\nrandom_state: ${seed}\n")
    for scale, finished in (("1", 2), ("0.5", 4), ("1", 4)):
        Path("mine/weights.py").write_text(f"SCALE = {scale}")
        sweep = eitrbf.start(*SMALL, "--config-dir", "mine", "model=fussy", "model.alpha=1,2,3")
        output = sweep.communicate()[0]
        assert sweep.returncode == 1
        assert all(text in output for text in ("1 of 3 runs failed", "RuntimeError: two is too many"))
        assert eitrbf.results().run_id.nunique() == finished
    failed = next(search(eitrbf.store(), "attributes.status = 'FAILED'"))
    assert "fussy.py" in Path(f"runs/artifacts/{failed.info.run_id}/artifacts/traceback.txt").read_text()
    eitrbf("export", "--out", "out")
    assert "failed" in Path("out/table1.md").read_text(encoding="utf-8")
    # The edit was undone, so the table holds the first runs again.
    first = eitrbf.results().query("split == 'test' and test_noise == 0").mse.iloc[0]
    assert float(pd.read_csv("out/comparison.csv")["0%"][0]) == pytest.approx(first)


def test_a_model_that_exits_fails_its_own_run_only(eitrbf):
    Path("model").mkdir()
    Path("quitter.py").write_text(OWN_MODEL.replace('raise RuntimeError("two is too many")', "exit(0)"))
    Path("weights.py").write_text("SCALE = 1")
    Path("model/quitter.yaml").write_text("_target_: quitter.Fussy\nalpha: 1\n")
    printed = eitrbf(*SMALL, "--config-dir", ".", "model=quitter", "model.alpha=2,3", code=1)
    assert all(text in printed for text in ("1 of 2 runs failed", "called sys.exit(0)"))

    Path("script.py").write_text("raise SystemExit(0)")
    assert "cannot import" in eitrbf(*SMALL, "model=mean", "model._target_=script.Model", code=2)


def test_the_ui_serves_the_runs_and_ends_with_its_command(eitrbf, free_port):
    eitrbf(*SMALL)
    run_id, port = eitrbf.results().run_id[0], free_port()
    ui = eitrbf.start("ui", "--port", port)
    try:
        link = next(line.strip() for line in ui.stdout if "/#/experiments/" in line)
        picture = requests.get(
            link.split("#")[0] + "get-artifact", {"run_uuid": run_id, "path": "test.png"}, timeout=60
        )
        assert picture.content.startswith(b"\x89PNG")
        assert "--port" in eitrbf("ui", "--port", port, code=2)
    finally:
        ui.terminate()
        ui.communicate(timeout=60)
    assert ui.returncode == 0
