"""Finds the code behind a `_target_`, so that editing a user's model does not serve old runs."""

import ast
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from importlib.util import resolve_name as absolute_name
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from eitrbf.errors import InputError
from eitrbf.fingerprint import file_digest

_INSTALLED = [Path(sysconfig.get_path(name)) for name in ("purelib", "platlib")]
_libraries = cache(packages_distributions)


def locate(target: str) -> Any:
    try:
        return resolve_name(target)
    except Exception as error:  # Importing runs the user's module, which may raise anything.
        raise InputError(
            f"cannot import _target_ {target}: {type(error).__name__}: {error}. Its module must be "
            "installed, in the working folder, or in the folder given with --config-dir"
        ) from error


def source_fingerprint(targets: Iterable[str]) -> list[str]:
    return sorted({mark for target in targets if not target.startswith("eitrbf.") for mark in _marks(target)})


@cache
def _marks(target: str) -> frozenset[str]:
    """Hashes of the target's module and of the user's modules that it imports, and versions of libraries."""
    home = getattr(locate(target), "__module__", None) or target
    marks: set[str] = set()
    seen: set[str] = set()
    waiting = [home]
    while waiting:
        name = waiting.pop()
        package = name.partition(".")[0]
        if name in seen or package == "eitrbf" or package in sys.stdlib_module_names:
            continue
        seen.add(name)
        root = _source(package)
        installed = root is not None and any(map(root.is_relative_to, _INSTALLED))
        if installed:
            marks |= {f"{library} {version(library)}" for library in _libraries().get(package, [])}
        if (name == home or not installed) and (file := _source(name)):
            marks.add(file_digest(file))
            waiting += [] if installed else _imported_names(file, name)
    return frozenset(marks)


def _source(name: str) -> Path | None:
    try:
        spec = find_spec(name)
    except (ImportError, ValueError, AttributeError):  # An attribute, not a module.
        return None
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


def _imported_names(file: Path, module: str) -> list[str]:
    """All that might be a module in the file's import statements, and the package that holds it."""
    parent = module.rpartition(".")[0]
    names = [parent]
    for node in ast.walk(ast.parse(file.read_bytes() if file.suffix == ".py" else "")):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = absolute_name(
                    "." * node.level + (node.module or ""), module if file.stem == "__init__" else parent
                )
                names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return list(filter(None, names))


def make_importable(folders: Iterable[str]) -> None:
    """Let `_target_` name modules in these folders."""
    sys.path.extend(folder for folder in folders if folder not in sys.path)
