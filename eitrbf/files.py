"""Checks on paths, and writing files without losing the old ones."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from eitrbf.errors import InputError


def user_path(text: str | Path) -> Path:
    """With ~ as the home folder. A shell leaves that as it is in --out=~/x."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's own raises for a name such as ~draft)


def check_folder(folder: Path, option: str) -> None:
    """Refuse a folder that cannot be made or written, before any long work and leaving nothing behind."""
    folder = user_path(folder).absolute()
    try:
        tempfile.TemporaryFile(dir=next(path for path in (folder, *folder.parents) if path.exists())).close()
    except OSError as error:
        raise InputError(
            f"cannot write to {option} {folder}: {error.strerror}. Choose another folder"
        ) from error


def existing_file(path: str, option: str) -> Path:
    if not user_path(path).is_file():
        raise InputError(f"{option}={path} is not a file")
    return user_path(path)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is written whole."""
    if path.is_dir():
        raise InputError(f"cannot write the file {path}: a folder has that name")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
