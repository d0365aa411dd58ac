"""Finds the code behind a user's model or phantoms, to keep it with the run and to notice when it is edited."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from importlib.util import resolve_name as absolute_name
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from eitrbf.errors import InputError, MissingExtraError
from eitrbf.fingerprint import file_digest

_libraries = cache(packages_distributions)


@dataclass(frozen=True)
class Code:
    files: dict[str, bytes]  # The user's own modules, by their paths as they are imported.
    libraries: list[str]  # The installed ones that those import, as "name==version".


def targets_of(settings: Mapping[str, Any]) -> list[str]:
    return [value for name, value in flat_items(settings) if name.endswith("_target_")]


def flat_items(node: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested settings under dotted names. A list of plain values is a leaf."""
    if isinstance(node, list) and any(isinstance(item, dict | list) for item in node):
        node = dict(enumerate(node))
    if isinstance(node, Mapping):
        for part, child in node.items():
            yield from flat_items(child, f"{name}.{part}" if name else str(part))
    else:
        yield name, node


def locate(target: str) -> Any:
    try:
        return resolve_name(target)
    except MissingExtraError:
        raise
    except (Exception, SystemExit) as error:  # Importing runs the user's module, which may raise anything.
        raise InputError(
            f"cannot import _target_ {target}: {type(error).__name__}: {error}. Its module must be "
            "installed, in the working folder, or in the folder given with --config-dir"
        ) from error


def modules_of(targets: Iterable[str]) -> frozenset[str]:
    """Where each `_target_` that is not ours is defined, and the optional library behind any that is ours."""
    modules = set()
    for target in targets:
        if target.startswith("eitrbf.models.unet."):
            modules.add("torch")
        elif not target.startswith("eitrbf."):
            modules.add(getattr(locate(target), "__module__", None) or target)
    return frozenset(modules)


def source_fingerprint(targets: Iterable[str]) -> list[str]:
    modules = modules_of(targets)
    code = code_behind(modules)
    # A package can be installed again, changed, under the same version.
    homes = [file_digest(file) for module in modules if (file := _source(module)) and is_installed(file)]
    return sorted(
        [*homes, *code.libraries, *(hashlib.sha256(text).hexdigest() for text in code.files.values())]
    )


@cache
def code_behind(modules: frozenset[str]) -> Code:
    files = {}
    libraries = set()
    seen = {"__main__"}
    waiting = list(modules)
    while waiting:
        name = waiting.pop()
        package = name.partition(".")[0]
        if name in seen or package == "eitrbf" or package in sys.stdlib_module_names:
            continue
        seen.add(name)
        root = _source(package)  # A namespace package has none.
        file = root if root and is_installed(root) else _source(name)
        if file and is_installed(file):
            libraries |= {f"{library}=={version(library)}" for library in _libraries().get(package, [])}
        elif file:
            depth = name.count(".") + (2 if file.stem == "__init__" else 1)
            files["/".join(file.parts[-depth:])] = file.read_bytes()
            waiting += _imported_names(file, name)
    return Code(files, sorted(libraries))


def is_installed(file: Path) -> bool:
    in_packages = {"site-packages", "dist-packages"} & set(file.parts)
    return bool(in_packages) or file.is_relative_to(sysconfig.get_path("stdlib"))


def _source(name: str) -> Path | None:
    try:
        spec = find_spec(name)
    except ImportError, ValueError, AttributeError:  # An attribute, not a module.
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
    sys.path.extend(folder for folder in folders if folder not in sys.path[1:])
