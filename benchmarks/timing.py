"""How every figure is timed and printed."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_SECONDS_BETWEEN_LOOKS = 0.1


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
    return python(folder, "-m", "eitrbf", *words, env=env, code=code)


def python(
    folder: Path, *words: object, env: dict[str, str] | None = None, code: int = 0
) -> tuple[float, str]:
    """The seconds of a whole Python process, and as text its peak memory with that of its children."""
    with (folder / "output.txt").open("w+") as output:
        start = time.perf_counter()
        arguments = [sys.executable, *map(str, words)]
        process = psutil.Popen(arguments, cwd=folder, env=env, stdout=output, stderr=subprocess.STDOUT)
        peak = 0
        while process.poll() is None:
            with suppress(psutil.Error):  # It may have just ended.
                peak = max(peak, _memory(process))
                process.wait(_SECONDS_BETWEEN_LOOKS)
        seconds = time.perf_counter() - start
        output.seek(0)
        assert process.returncode == code, output.read()
    return seconds, f"{peak / 1e9:.2f} GB"


def _memory(process: psutil.Process) -> int:
    """Bytes that are resident, less mapped files, which the system can drop."""
    sizes = [each.memory_info() for each in (process, *process.children(recursive=True))]
    return sum(each.rss - getattr(each, "shared", 0) for each in sizes)
