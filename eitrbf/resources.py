"""Refuses work that cannot fit, before it starts."""

import shutil
from pathlib import Path

import psutil

from eitrbf.errors import InputError


def require_memory(needed: float, what: str) -> None:
    total = psutil.virtual_memory().total
    if needed > total:
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and this machine has {total / 1e9:,.1f}"
        )


def require_disk(needed: float, folder: Path, what: str) -> None:
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    free = shutil.disk_usage(existing).free
    if needed > free:
        raise InputError(
            f"{what} needs about {needed / 1e9:,.2f} GB of disk in {folder}, which has {free / 1e9:,.2f} free"
        )
