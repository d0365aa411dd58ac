"""What users wait for, beside release 0.1.0. That is taken from git, and runs on the same libraries."""

import compileall
import io
import json
import os
import secrets
import subprocess
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

from benchmarks.forward import pyeit_seconds_per_phantom
from benchmarks.ktc2023 import write_holdout
from benchmarks.timing import Line, python
from eitrbf import simulate

SWEEP = ("-m", "reg=none,tikhonov,lasso,enet")
_CHECKOUT = Path(__file__).parents[1]
_COMMIT = "ea33525"
_PEER = "0.1.0"
_PAPER_PHANTOMS = 11_000
_FRAMES_IN_A_COLUMN = 24_000
_STUDY_KEYS = ("reg", "k", "width", "b", "lam", "lam2", "noise", "test_noise", "data.shapes")


@dataclass(frozen=True, order=True)
class _Outcome:
    seconds: float
    memory: str
    folder: Path

    @property
    def records(self) -> list[dict]:
        paths = sorted(self.folder.glob("runs/artifacts/*/artifacts/record.json"), key=os.path.getmtime)
        return [json.loads(path.read_bytes()) for path in paths]

    def score(self, split: str, metric: str) -> float:
        return fmean(row[metric] for row in self.records[0]["scores"] if row["split"] == split)


@dataclass(frozen=True)
class _Releases:
    folder: Path

    def python(self, *words: object, repeats: int) -> tuple[_Outcome, _Outcome]:
        """Ours and the old one's quickest. They take turns, each time in an empty folder."""
        old = os.environ | {"PYTHONPATH": str(self.folder / "old")}
        turns = [(self.once(words, None), self.once(words, old)) for _ in range(repeats)]
        ours, theirs = zip(*turns, strict=True)
        return min(ours), min(theirs)

    def run(self, *words: object, repeats: int) -> tuple[_Outcome, _Outcome]:
        return self.python("-m", "eitrbf", "run", *words, repeats=repeats)

    def once(self, words: tuple, env: dict[str, str] | None) -> _Outcome:
        folder = Path(mkdtemp(dir=self.folder))
        return _Outcome(*python(folder, *words, env=env), folder)


@contextmanager
def _releases() -> Iterator[_Releases]:
    """Both have their bytecode and their kernels compiled, as after a first use."""
    with TemporaryDirectory() as name:
        archive = subprocess.check_output(["git", "archive", _COMMIT], cwd=_CHECKOUT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(Path(name, "old"), filter="data")
        for root in (_CHECKOUT, Path(name, "old")):
            compileall.compile_dir(root / "eitrbf", quiet=1)
        releases = _Releases(Path(name))
        releases.run("data=smoke", "model=rbf,tv,rbf_tuned", "reg=none,lasso", "subset=2", repeats=1)
        yield releases


def _line(work: str, ours: _Outcome, theirs: _Outcome, note: str = "") -> Line:
    return Line(work, ours.seconds, _PEER, theirs.seconds, note or f"{ours.memory}; {theirs.memory}")


def lines() -> Iterator[Line]:
    with _releases() as releases:
        ours, theirs = releases.run(*SWEEP, repeats=3)
        yield _line("The four-run sweep from an empty `runs/`", ours, theirs)
        data_alone = _PAPER_PHANTOMS * pyeit_seconds_per_phantom()
        yield Line("The same", ours.seconds, "pyEIT, the data alone", data_alone)
        twenty = ("data=smoke", "lam=range(1,5)", "seed=range(5)")
        yield _line("20 runs on `data=smoke`", *releases.run(*twenty, repeats=2))

        ours, theirs = releases.run("model=tv", "subset=40", repeats=1)
        yield _line("`model=tv subset=40`", ours, theirs)
        yield _per_frame("`tv`", ours, theirs)
        yield _per_frame("`rbf_tuned`", *releases.run("model=rbf_tuned", repeats=1))

        column = releases.folder / "column.txt"
        frames = simulate("data=smoke").frames("test", 0.01)
        np.savetxt(column, np.resize(frames, _FRAMES_IN_A_COLUMN * frames.shape[1]))
        reading = f"from eitrbf import read_frames; read_frames({str(column)!r})"
        yield _line("Reading 24,000 frames from one column", *releases.python("-c", reading, repeats=1))


def _per_frame(model: str, ours: _Outcome, theirs: _Outcome) -> Line:
    our_time, their_time = (each.records[0]["facts"]["time/frame"] for each in (ours, theirs))
    note = f"MSE {ours.score('test', 'mse'):.3g}; {theirs.score('test', 'mse'):.3g}"
    return Line(f"{model}, for each frame", our_time, _PEER, their_time, note)


def study() -> Iterator[Line]:
    with _releases() as releases:
        ours, theirs = releases.run("experiment=study", repeats=1)
        counts = f"{len(ours.records)} runs; {len(theirs.records)}"
        yield _line("`experiment=study`, with its report", ours, theirs, counts)

        # Today's study tunes λ in many runs where the old one did not.
        grids = [_grid(record["settings"]) for record in theirs.records]
        preset = releases.folder / "mine/experiment/old_study.yaml"
        preset.parent.mkdir(parents=True)
        preset.write_text("# @package _global_\n" + json.dumps({"grids": grids, "report": "report"}))
        same = releases.once(("-m", "eitrbf", "run", "-cd", preset.parents[1], "experiment=old_study"), None)
        yield _line("The runs of the old study", same, theirs, f"{len(same.records)} runs")


def _grid(settings: dict) -> str:
    return " ".join(f"{key}={settings[key]}".replace(" ", "") for key in _STUDY_KEYS if key in settings)


def ktc2023() -> Iterator[Line]:
    """On a new hold-out of three targets for each level, like the evaluation set."""
    with _releases() as releases:
        seed = secrets.randbelow(10**6)
        targets = releases.folder / "targets"
        write_holdout(targets, tuple(range(1, 8)), 3, seed)
        ours, theirs = releases.run("experiment=ktc2023", f"data.path={targets}", repeats=1)
        note = f"score {ours.score('total', 'score'):.2f}; {theirs.score('total', 'score'):.2f}; seed {seed}"
        yield _line("KTC2023, 21 targets", ours, theirs, note)
