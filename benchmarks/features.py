"""Each feature at its usual size and at ten times that, as a command and in Python."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

import eitrbf
from benchmarks.timing import Line, best, command, duration

_GROWTH = 10
_FRAMES_PER_BREATH = 50


def _grown(work: str, size: int, seconds_for: Callable[[int], float]) -> Line:
    seconds_for(size)  # Compiles, and fits what later calls reuse.
    usual = seconds_for(size)
    large = seconds_for(_GROWTH * size)
    return Line(work.format(f"{size:,}"), usual, note=f"ten times as many: {duration(large)}")


def lines() -> Iterator[Line]:
    with TemporaryDirectory() as name:
        yield from _benchmarking(Path(name))
        yield from _imaging(Path(name))
    yield from _blocks()


def _benchmarking(folder: Path) -> Iterator[Line]:
    def fresh(*words: str) -> float:
        return command(Path(mkdtemp(dir=folder)), *words)[0]

    def outline(corners: int) -> str:
        angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
        np.savetxt(folder / "outline.txt", np.column_stack([1.5 * np.cos(angles), np.sin(angles)]))
        return f"data.outline={folder / 'outline.txt'}"

    yield _grown("`setup` of an outline of {} corners", 100, lambda n: fresh("setup", outline(n)))
    for title, data in (
        ("tanks", ["data=tank"]),
        ("ovals", ["data=tank", outline(100)]),
        ("chests", ["data=chest"]),
    ):
        yield _grown(
            f"`dataset` of {{}} {title}",
            12_000,
            lambda n, data=data: fresh("dataset", *data, f"data.train={n}", "--out", "data.npz"),
        )
        yield _grown(
            "`simulate` of the same",
            12_000,
            lambda n, data=data: best(lambda: eitrbf.simulate(*data, f"data.train={n}"), 1),
        )
    for model, size in (("shape_fit", 100), ("limit", 20)):
        yield _grown(
            f"`run model={model}` on {{}} phantoms",
            size,
            lambda n, model=model: fresh(
                "run", f"model={model}", "data=smoke", f"data.test={n}", f"subset={n}"
            ),
        )

    def compared(phantoms: int) -> str:
        runs = str(folder / f"runs{phantoms}")
        command(folder, "run", "model=rbf,noser,greit,jac", f"data.test={phantoms}", f"runs_dir={runs}")
        return runs

    yield _grown(
        "`export` of four methods, paired on {} phantoms",
        2000,
        lambda n: fresh("export", "--runs-dir", compared(n), "--out", "report"),
    )
    yield _grown(
        "`load_results` for each of them",
        2000,
        lambda n: best(lambda: eitrbf.load_results(folder / f"runs{n}", per_phantom=True), 1),
    )


def _imaging(folder: Path) -> Iterator[Line]:
    tank = eitrbf.simulate("data=tank", "data.train=10", "seed=1")
    chest = eitrbf.simulate("data=chest", "data.train=10", "seed=1")
    np.save(folder / "empty.npy", tank.geometry.reference)

    def recording(frames: int) -> Path:
        depths = (1 - np.cos(2 * np.pi * np.arange(frames) / _FRAMES_PER_BREATH)) / 2
        empty = chest.geometry.reference
        series = empty + np.outer(depths, chest.splits["test"].voltages[0] - empty)
        np.save(folder / "frames.npy", series * np.random.default_rng(0).normal(1, 1e-4, series.shape))
        return folder / "frames.npy"

    def tanks(frames: int) -> Path:
        np.save(folder / "frames.npy", tank.splits["test"].voltages[:frames])
        return folder / "frames.npy"

    for title, size, write, options in (
        ("a chest", 3000, recording, {"data": "chest"}),
        ("tanks, with shapes", 20, tanks, {"reference": folder / "empty.npy"}),
    ):
        options["runs_dir"] = folder / "runs"
        words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        yield _grown(
            f"`reconstruct` of {{}} frames of {title}",
            size,
            lambda n, write=write, words=words: command(
                folder, "reconstruct", write(n), *words, "--out=images"
            )[0],
        )
        yield _grown(
            "The same in Python",
            size,
            lambda n, write=write, options=options: best(lambda: eitrbf.reconstruct(write(n), **options), 1),
        )


def _blocks() -> Iterator[Line]:
    dataset = eitrbf.simulate("data=smoke")
    mesh = dataset.geometry.image_mesh

    def seconds_for(count: int) -> float:
        frames = np.resize(dataset.frames("test", 0.01), (count, len(dataset.geometry.protocol)))
        return best(
            lambda: eitrbf.from_pixels(eitrbf.to_pixels(eitrbf.linear_image(frames, dataset), mesh), mesh)
        )

    yield _grown("`linear_image`, `to_pixels` and `from_pixels` of {} frames", 2000, seconds_for)
