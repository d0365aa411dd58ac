"""Progress bars for long steps."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(steps: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """`steps`, with a bar on standard error once they have taken more than a moment."""
    return tqdm(steps, desc=label, total=total, delay=1.5, leave=False, mininterval=0.5, dynamic_ncols=True)
