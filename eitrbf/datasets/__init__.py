"""Data sets. Each `data.kind` is a module here with two functions.

`plan(data)` checks the settings and files, and gives a `DataPlan`. `load(data, measuring, cache)` gives the
`Dataset`.
"""

from importlib import import_module
from types import ModuleType


def kind_module(kind: str) -> ModuleType:
    """They load on demand, since they are slow to import."""
    return import_module(f"eitrbf.datasets.{kind}")
