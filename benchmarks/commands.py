"""Whole commands, as a user waits for them."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.release import SWEEP
from benchmarks.timing import Line, best, command
from eitrbf import RBFRegressor, evaluate, simulate
from eitrbf.experiment.record import Record
from eitrbf.report.pictures import gallery_png
from eitrbf.tracking.layout import MODEL_FILE, artifact_folder
from eitrbf.tracking.logbook import Logbook
from eitrbf.tracking.reading import read_records
from eitrbf.tracking.store import open_store


def _line(work: str, folder: Path, *words: object, **options: object) -> Line:
    seconds, memory = command(folder, *words, **options)
    return Line(work, seconds, note=memory)


def lines() -> Iterator[Line]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        fresh = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")}
        yield _line("The four-run sweep, compiling the kernels", folder, "run", *SWEEP, env=fresh)
        yield _line("The same sweep again", folder, "run", *SWEEP)
        yield _line("`run --help`", folder, "run", "--help")
        yield _line("A mistyped setting", folder, "run", "reg=ridge", code=2)
        yield _line("`export` of the four runs", folder, "export", "--out", "report")

        dataset = simulate("data=smoke", "data.test=1000", "data.rings=32", "data.electrode_width=10")
        gallery = evaluate(RBFRegressor(), dataset).examples.galleries()["test"]
        yield Line("Drawing one of a run's pictures", best(lambda: gallery_png(gallery)))
        np.save(folder / "empty.npy", dataset.geometry.reference)
        np.save(folder / "one.npy", dataset.splits["test"].voltages[0])
        np.save(folder / "many.npy", dataset.splits["test"].voltages)
        options = ("--reference", "empty.npy", "--out", "images")
        yield _line("The first `reconstruct`", folder, "reconstruct", "one.npy", *options)
        yield _line("A later `reconstruct`", folder, "reconstruct", "one.npy", *options)
        yield _line(
            "`reconstruct` of 1000 frames, with the animation", folder, "reconstruct", "many.npy", *options
        )


def scale() -> Iterator[Line]:
    for phantoms, k in ((55_000, 4000), (110_000, 4000), (1_000_000, 1000)):
        sizes = [
            f"data.{split}={phantoms * share // 11}"
            for split, share in (("train", 8), ("test", 2), ("triple", 1))
        ]
        with TemporaryDirectory() as name:
            yield _line(f"One run, {phantoms:,} phantoms, k = {k}", Path(name), "run", f"k={k}", *sizes)


def many_runs() -> Iterator[Line]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        command(folder, "run", "data=smoke", "lam=range(1,5)", "seed=range(5)")
        _copy_runs(folder / "runs", 99)
        yield _line("`export` of 2000 runs", folder, "export", "--out", "report")
        assert pd.read_csv(folder / "report/results.csv").run_id.nunique() == 2000
        yield _line("`runs list` of them", folder, "runs", "list")
        yield _line("`runs du`", folder, "runs", "du")
        yield _line(
            "`runs rm` of 400 of them", folder, "runs", "rm", "--filter", "params.seed = '0'", "--yes"
        )


def _copy_runs(runs_dir: Path, copies: int) -> None:
    """Under other values of λ. That fills the store sooner than real runs would."""
    logbook = Logbook()
    logbook.open(runs_dir)
    for record in read_records(open_store(runs_dir, create=False)):
        files = shutil.copytree(artifact_folder(runs_dir, record.run_id), runs_dir.parent / record.run_id)
        (files / MODEL_FILE).unlink()
        for copy in range(1, copies + 1):
            settings = record.settings | {"lam": record.settings["lam"] + 4 * copy}
            started = logbook.start(
                f"{record.run_id}-{copy}", replace(record, settings=settings, pictures=[])
            )
            (files / Record.FILE).write_bytes(started.to_bytes())
            logbook.finish(started, files)
