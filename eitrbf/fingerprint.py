"""Hashes that tell whether a stored result still holds."""

import hashlib
import json
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from xxhash import xxh3_128

if TYPE_CHECKING:
    import numpy as np

_NUMERICAL_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "pyeit")
# Folders of the package, each with all that it builds on. The others only show and store results.
SIMULATION = ("physics", "phantoms", "instruments", "datasets")
FITTING = (*SIMULATION, "metrics", "models", "saved", "experiment")
READING = ("readers",)


def digest(value: object) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def array_digest(array: np.ndarray) -> str:
    """Of its shape and its numbers."""
    content = xxh3_128(array.data if array.flags.c_contiguous else array.tobytes())
    return digest([array.shape, content.hexdigest()])


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:20]


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in _NUMERICAL_LIBRARIES}


@cache
def code_fingerprint(folders: tuple[str, ...]) -> str:
    """Changes with the source in these folders, the small modules beside them, and the libraries."""
    root = Path(__file__).parent
    paths = [*root.glob("*.py"), *(path for folder in folders for path in (root / folder).rglob("*.py"))]
    sources = {path.relative_to(root).as_posix(): file_digest(path) for path in paths}
    return digest([sources, library_versions()])
