"""Finds the code behind a `_target_`, so that editing a user's model does not serve old runs."""

import inspect
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from eitrbf.errors import InputError
from eitrbf.fingerprint import file_digest

_INSTALLED = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]


def locate(target: str) -> Any:
    try:
        return resolve_name(target)
    except Exception as error:  # Importing runs the user's module, which may raise anything.
        raise InputError(
            f"cannot import _target_ {target}: {type(error).__name__}: {error}. Its module must be "
            "installed, in the working folder, or in the folder given with --config-dir"
        ) from error


def source_fingerprint(targets: Iterable[str]) -> list[str]:
    return sorted({mark for target in targets for mark in _marks(target)})


@cache
def _marks(target: str) -> frozenset[str]:
    """Hashes of the target's module and the user's modules that it imports, and versions of libraries."""
    marks: set[str] = set()
    seen: set[ModuleType | None] = set()
    home = inspect.getmodule(locate(target))
    waiting = [home]
    while waiting:
        module = waiting.pop()
        file = getattr(module, "__file__", None)
        if module is None or module in seen or not file or module.__name__.split(".")[0] == "eitrbf":
            continue
        seen.add(module)
        installed = any(Path(file).is_relative_to(folder) for folder in _INSTALLED)
        if module is home or not installed:
            marks.add(file_digest(Path(file)))
        if installed:
            package = sys.modules[module.__name__.split(".")[0]]
            marks.add(f"{package.__name__} {getattr(package, '__version__', '')}")
        else:
            waiting += [inspect.getmodule(value) for value in list(vars(module).values())]
    return frozenset(marks)
