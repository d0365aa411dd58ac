"""How every figure is timed and printed."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Line:
    work: str
    ours: float  # Seconds, like `theirs`.
    peer: str = ""
    theirs: float | None = None
    note: str = ""

    def __str__(self) -> str:
        against = (
            f"{self.peer}: {duration(self.theirs)} | {self.theirs / self.ours:,.2f}" if self.theirs else " | "
        )
        return f"| {self.work} | {duration(self.ours)} | {against} | {self.note} |"


def duration(seconds: float) -> str:
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * factor:.3g} {unit}"


def best(work: Callable[[], object], repeats: int = 5) -> float:
    """The quickest of some calls, so that compiling and other programs do not count."""
    time.sleep(0.2)  # BLAS threads from the last measurement go on spinning for a moment.
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command(
    folder: Path, *words: object, env: dict[str, str] | None = None, code: int = 0
) -> tuple[float, str]:
    """The seconds of a whole `eitrbf` process, and its peak memory as text."""
    with (folder / "output.txt").open("w+") as output:
        start, peak, private = time.perf_counter(), 0, 0
        arguments = [sys.executable, "-m", "eitrbf", *map(str, words)]
        process = psutil.Popen(arguments, cwd=folder, env=env, stdout=output, stderr=subprocess.STDOUT)
        while process.poll() is None:
            memory = process.memory_info()
            peak, private = max(peak, memory.rss), max(private, memory.rss - getattr(memory, "shared", 0))
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        output.seek(0)
        assert process.returncode == code, output.read()
    return seconds, f"{peak / 1e9:.2f} GB, {private / 1e9:.2f} without mapped files"
