"""The YAML files that ship with eitrbf. They are the one place where a setting has its default."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds conf/ inside the package; a checkout holds it beside.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


@cache
def defaults(name: str) -> dict[str, Any]:
    """The contents of one file, such as "data/paper"."""
    return yaml.safe_load((CONF / f"{name}.yaml").read_text(encoding="utf-8"))
