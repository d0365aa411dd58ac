"""Hashes that tell whether a stored result still holds."""

import hashlib
import json
from functools import cache
from importlib.metadata import version
from pathlib import Path

_NUMERICAL_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "pyeit")
# These parts show and store results but cannot change them.
_PRESENTATION = ("cli", "report", "tracking")


def digest(value: object) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:20]


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in _NUMERICAL_LIBRARIES}


@cache
def code_fingerprint() -> str:
    """Changes with any source file or library version that a result can depend on."""
    root = Path(__file__).parent
    sources = {
        name.as_posix(): file_digest(root / name)
        for name in (path.relative_to(root) for path in root.rglob("*.py"))
        if name.parts[0] not in _PRESENTATION
    }
    return digest([sources, library_versions()])
