"""Each feature at its usual size and at ten times that, as a command and in Python."""

from collections.abc import Callable, Iterator
from functools import partial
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
        yield from _data_sets(Path(name))
        yield from _comparing(Path(name))
        yield from _imaging(Path(name))
    yield from _blocks()


def _afresh(folder: Path, *words: str) -> float:
    return command(Path(mkdtemp(dir=folder)), *words)[0]


def _data_sets(folder: Path) -> Iterator[Line]:
    def oval(corners: int) -> str:
        angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
        np.savetxt(folder / "outline.txt", np.column_stack([1.5 * np.cos(angles), np.sin(angles)]))
        return f"data.outline={folder / 'outline.txt'}"

    def written(data: list[str], phantoms: int) -> float:
        return _afresh(folder, "dataset", *data, f"data.train={phantoms}", "--out", "data.npz")

    def simulated(data: list[str], phantoms: int) -> float:
        return best(lambda: eitrbf.simulate(*data, f"data.train={phantoms}"), 1)

    yield _grown("`setup` of an outline of {} corners", 100, lambda n: _afresh(folder, "setup", oval(n)))
    kinds = {"tanks": ["data=tank"], "ovals": ["data=tank", oval(100)], "chests": ["data=chest"]}
    for title, data in kinds.items():
        yield _grown("`dataset` of {} " + title, 12_000, partial(written, data))
        yield _grown("`simulate` of the same", 12_000, partial(simulated, data))


def _comparing(folder: Path) -> Iterator[Line]:
    def scored(model: str, phantoms: int) -> float:
        sizes = f"data.test={phantoms}", "data.validation=2", "data.triple=2", "test_noise=[0.04]"
        return _afresh(folder, "run", f"model={model}", "data=smoke", *sizes, f"subset={phantoms}")

    def exported(phantoms: int) -> float:
        runs = folder / f"runs{phantoms}"
        command(folder, "run", "model=rbf,noser,greit,jac", f"data.test={phantoms}", f"runs_dir={runs}")
        return _afresh(folder, "export", f"--runs-dir={runs}", "--out", "report")

    def loaded(phantoms: int) -> float:
        return best(lambda: eitrbf.load_results(folder / f"runs{phantoms}", per_phantom=True), 1)

    yield _grown("`run model=shape_fit` on {} frames", 40, partial(scored, "shape_fit"))
    yield _grown("`run model=limit` on {} frames", 20, partial(scored, "limit"))
    yield _grown("`export` of four methods, paired on {} phantoms", 2000, exported)
    yield _grown("`load_results` for each of those phantoms", 2000, loaded)


def _imaging(folder: Path) -> Iterator[Line]:
    tank = eitrbf.simulate("data=tank", "data.train=100", "seed=1")
    chest = eitrbf.simulate("data=chest", "data.train=100", "seed=1")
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

    def by_command(write: Callable[[int], Path], options: dict, frames: int) -> float:
        words = [f"--{name}={value}" for name, value in options.items()]
        return command(folder, "reconstruct", write(frames), *words, "--out=images")[0]

    def in_python(write: Callable[[int], Path], options: dict, frames: int) -> float:
        return best(partial(eitrbf.reconstruct, write(frames), runs_dir=folder / "runs", **options), 1)

    for title, size, write, options in (
        ("a chest", 3000, recording, {"data": "chest"}),
        ("tanks, with shapes", 20, tanks, {"reference": folder / "empty.npy"}),
    ):
        yield _grown("`reconstruct` of {} frames of " + title, size, partial(by_command, write, options))
        yield _grown("The same in Python", size, partial(in_python, write, options))


def _blocks() -> Iterator[Line]:
    dataset = eitrbf.simulate("data=smoke")
    mesh = dataset.geometry.image_mesh

    def seconds_for(count: int) -> float:
        frames = np.resize(dataset.frames("test", 0.01), (count, len(dataset.geometry.protocol)))
        return best(
            lambda: eitrbf.from_pixels(eitrbf.to_pixels(eitrbf.linear_image(frames, dataset), mesh), mesh)
        )

    yield _grown("`linear_image`, `to_pixels` and `from_pixels` of {} frames", 2000, seconds_for)
