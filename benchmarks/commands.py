"""Whole commands, as a user waits for them."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.forward import pyeit_seconds_per_phantom
from benchmarks.timing import Line, best, command
from eitrbf import RBFRegressor, evaluate, simulate
from eitrbf.experiment import phantom_scores
from eitrbf.experiment.examples import Examples
from eitrbf.report.pictures import gallery_image
from eitrbf.tracking.reading import read_artifact, read_records
from eitrbf.tracking.store import open_store
from eitrbf.tracking.writing import finish_run, start_run

SWEEP = ("run", "-m", "reg=none,tikhonov,lasso,enet")


def _line(work: str, folder: Path, *words: object, **options: object) -> Line:
    seconds, memory = command(folder, *words, **options)
    return Line(work, seconds, note=memory)


def lines() -> Iterator[Line]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        fresh = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")}
        yield _line("The four-run sweep, compiling the kernels", folder, *SWEEP, "runs_dir=first", env=fresh)
        seconds, memory = min(command(folder, *SWEEP, f"runs_dir={runs}") for runs in ("a", "b", "runs"))
        data_alone = 11_000 * pyeit_seconds_per_phantom()
        yield Line(
            "The four-run sweep from an empty `runs/`", seconds, "pyEIT, the data alone", data_alone, memory
        )
        yield _line("The same sweep again", folder, *SWEEP)
        yield _line("`run --help`", folder, "run", "--help")
        yield _line("A mistyped setting", folder, "run", "reg=ridge", code=2)
        yield _line("`export` of the four runs", folder, "export", "--out", "report")

        dataset = simulate("data=smoke", "data.test=1000", "data.rings=32", "data.electrode_width=10")
        gallery = evaluate(RBFRegressor(), dataset).examples.galleries()["test"]
        yield Line("Drawing one of a run's pictures", best(lambda: gallery_image(gallery)))
        np.save(folder / "empty.npy", dataset.geometry.reference)
        np.save(folder / "one.npy", dataset.splits["test"].voltages[0])
        np.save(folder / "many.npy", dataset.splits["test"].voltages)
        options = ("--reference", "empty.npy", "--out", "images")
        yield _line("The first `reconstruct`", folder, "reconstruct", "one.npy", *options)
        yield _line("A later `reconstruct`", folder, "reconstruct", "one.npy", *options)
        yield _line(
            "`reconstruct` of 1000 frames, with the animation", folder, "reconstruct", "many.npy", *options
        )


def study() -> Iterator[Line]:
    with TemporaryDirectory() as name:
        yield _line("`experiment=study`, with its report", Path(name), "run", "experiment=study")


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
        yield _line("20 runs on `data=smoke`", folder, "run", "data=smoke", "lam=range(1,5)", "seed=range(5)")
        # Copies under other settings fill the store ten times faster than real runs would.
        store = open_store(folder / "runs", create=True)
        for record in read_records(store):
            files = {
                name: read_artifact(store, record.run_id, name)
                for name in (Examples.FILE, phantom_scores.FILE)
            }
            for copy in range(1, 100):
                settings = record.settings | {"lam": record.settings["lam"] + 4 * copy}
                started = start_run(store, f"{record.run_id}-{copy}", replace(record, settings=settings))
                finish_run(store, started, files, {})
        yield _line("`export` of 2000 runs", folder, "export", "--out", "report")
        assert pd.read_csv(folder / "report/results.csv").run_id.nunique() == 2000
