"""Progress bars for long steps."""

import sys
from collections.abc import Iterable

from tqdm import tqdm


def progress[T](steps: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """`steps`, with a bar on standard error once they have taken more than a moment."""
    interval = 0.5 if sys.stderr.isatty() else 5  # A log file keeps every update.
    return tqdm(
        steps, desc=label, total=total, delay=1.5, leave=False, mininterval=interval, dynamic_ncols=True
    )
