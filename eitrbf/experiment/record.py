"""What is kept of a run: the contents of its `record.json`, and what the store knows beside it."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

from eitrbf.errors import InputError

FORMAT = 2
NO_PRESET = "custom"  # The experiment of runs that were asked for without one.
_STORED = ("settings", "code", "scores", "facts", "converged", "pictures", "error")


@dataclass(frozen=True)
class Record:
    FILE: ClassVar[str] = "record.json"

    settings: dict[str, Any]  # Those in effect, by the names used on the command line.
    code: str
    scores: list[dict[str, Any]] = field(default_factory=list)
    facts: dict[str, float] = field(default_factory=dict)
    converged: bool = True
    pictures: list[str] = field(default_factory=list)  # Artifacts, without the ending .png.
    error: str | None = None  # Why the run failed.

    run_id: str = ""
    name: str = ""
    given_name: str = ""  # By `name=`. Tables show it in the place of the method.
    requested: int = 0  # When a sweep last asked for this run, in milliseconds since 1970.
    command: str = ""
    presets: dict[str, str] = field(default_factory=dict)  # The command of each that asked for this run.
    tags: dict[str, str] = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        stored = {name: getattr(self, name) for name in _STORED}
        return json.dumps({"format": FORMAT, **stored}, default=float).encode()

    @classmethod
    def from_bytes(cls, content: bytes, **from_store: Any) -> Self:
        stored = json.loads(content)
        if stored["format"] > FORMAT:
            raise InputError(f"run {from_store.get('run_id')} was stored by a later eitrbf: upgrade eitrbf")
        return cls(**{name: stored[name] for name in _STORED}, **from_store)

    def with_results_of(self, other: Record) -> Self:
        return replace(self, **{name: getattr(other, name) for name in _STORED})

    def by_method(self) -> list[Self]:
        """A format 1 run on measured data scored several methods, as in `dice_noser`. Any other has one."""
        if "test_noise" in self.settings or "data.kind" in self.settings:
            return [self]
        tables: dict[str, dict[str, dict[str, Any]]] = {"": {}}
        for row in self.scores:
            for name, value in row.items():
                if found := re.fullmatch("(found|position_distance|dice|misfit|score)_?(.*)", name):
                    first = {"split": row["split"], "test_noise": None}
                    tables.setdefault(found[2], {}).setdefault(row["split"], first)[found[1]] = value
        return [
            replace(
                self,
                settings=self.settings | {"model": f"{method or 'ours'} of 0.1.0"},
                scores=list(rows.values()),
            )
            for method, rows in tables.items()
        ]


def setting_text(value: object) -> str:
    """As it would be typed on the command line."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(setting_text, value))}]"
    if isinstance(value, bool) or value is None:
        return json.dumps(value)
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
