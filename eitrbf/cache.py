"""Arrays that are computed once, shared between processes, and mapped from disk."""

import hashlib
import json
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from xxhash import xxh3_64

from eitrbf.fingerprint import FITTING, SIMULATION, code_fingerprint, digest

Blocks = Iterable[Mapping[str, np.ndarray]]

# What each kind of entry holds, and the code that makes it. A file's reader shapes none, since keys hold what was read.
_KINDS = {
    "split": ("simulated data", SIMULATION),
    "ktc2023": ("simulated scenes of KTC2023", SIMULATION),
    "electronics": ("calibration of KTC2023", SIMULATION),
    "thorax": ("pyEIT's mesh of a thorax", SIMULATION),
    "centres": ("k-means centres", FITTING),
    "fit": ("methods fitted by reconstruct", FITTING),
    "settings": ("default settings of reconstruct", FITTING),
}
_LABEL_FILE = "label.txt"
# For each kind: its key, its value and the seconds that it took.
_RECENT: dict[str, tuple[str, Any, float]] = {}


@dataclass(frozen=True)
class Entry:
    path: Path
    holds: str
    is_stale: bool  # Made by other code or libraries, so that nothing will ask for it again.

    def remove(self) -> None:
        with FileLock(self.path.with_suffix(".lock")):  # It may be being built.
            shutil.rmtree(self.path, ignore_errors=True)


@dataclass(frozen=True)
class Cache:
    """A folder of entries that may be deleted at any time. With no folder, nothing is kept."""

    folder: Path | None = None
    # The seconds that each `recent` value once took, for a fit's time to include.
    spared: list[float] = field(default_factory=list, compare=False)

    def arrays(self, kind: str, key: object, build: Callable[[], Blocks], label: str = "") -> dict[str, Any]:
        """The arrays that `build` yields, its blocks joined row-wise. Treat them as read-only.

        `key` holds all that shapes them, as JSON can; the code's fingerprint is added to it.
        An entry that is damaged or half written is built again. `label` tells a user which one it is.
        """
        if self.folder is None:
            blocks = list(build())
            return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        entry = self._entry(kind, key)
        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(entry.with_suffix(".lock")):
            if arrays := self.read(kind, key):
                return arrays
            _write(entry, build(), label)
            return _read(entry)

    def recent[T](self, kind: str, key: object, build: Callable[[], T]) -> T:
        """For what is too large to keep for every run: only the last value of a kind is held, and in memory."""
        if self.folder is None:
            return build()
        if kind in _RECENT and _RECENT[kind][0] == digest(key):
            _, value, seconds = _RECENT[kind]
            self.spared.append(seconds)
            return value
        _RECENT.pop(kind, None)  # First, to free its memory.
        start = time.perf_counter()
        value = build()
        _RECENT[kind] = digest(key), value, time.perf_counter() - start
        return value

    def read(self, kind: str, key: object) -> dict[str, np.ndarray] | None:
        """The entry, if it is there and whole."""
        try:
            return _read(self._entry(kind, key))
        except OSError, ValueError, KeyError, TypeError:
            return None

    def entries(self) -> list[Entry]:
        """With those that are half written."""
        assert self.folder is not None
        entries = []
        for path in sorted(self.folder.glob("*-*/")):
            kind = path.name.partition("-")[0]
            if kind not in _KINDS:
                continue
            holds, _ = _KINDS[kind]
            if (path / _LABEL_FILE).exists():
                holds += f": {(path / _LABEL_FILE).read_text(encoding='utf-8')}"
            entries.append(Entry(path, holds, is_stale=not path.name.startswith(_prefix(kind))))
        return entries

    def _entry(self, kind: str, key: object) -> Path:
        assert self.folder is not None
        return self.folder / (_prefix(kind) + digest(key))


def _prefix(kind: str) -> str:
    _, folders = _KINDS[kind]
    return f"{kind}-{code_fingerprint(folders)}-"


def _write(entry: Path, blocks: Blocks, label: str) -> None:
    draft = entry.with_suffix(".draft")
    for leftover in (entry, draft):
        shutil.rmtree(leftover, ignore_errors=True)
    draft.mkdir()
    layouts: dict[str, Any] = {}
    checksums: dict[str, xxh3_64] = defaultdict(xxh3_64)
    try:
        for block in blocks:
            for name, array in block.items():
                layout = layouts.setdefault(name, {"dtype": array.dtype.str, "shape": [0, *array.shape[1:]]})
                data = np.ascontiguousarray(array)
                # Plain writes report a full disk as an error, where a memory map would crash.
                with (draft / f"{name}.bin").open("ab") as file:
                    file.write(data.data)
                layout["shape"][0] += len(array)
                checksums[name].update(data.data)
        for name, layout in layouts.items():
            layout["checksum"] = checksums[name].hexdigest()
        (draft / "index.json").write_text(json.dumps([layouts, digest(layouts)]))
        if label:
            (draft / _LABEL_FILE).write_text(label, encoding="utf-8", errors="replace")
        draft.rename(entry)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _read(entry: Path) -> dict[str, np.ndarray]:
    layouts, check = json.loads((entry / "index.json").read_text())
    if digest(layouts) != check:
        raise ValueError(f"the index of {entry} is damaged")
    arrays = {}
    for name, layout in layouts.items():
        path = entry / f"{name}.bin"
        with path.open("rb") as file:
            if hashlib.file_digest(file, xxh3_64).hexdigest() != layout["checksum"]:
                raise ValueError(f"{path} is damaged")
        # Copy-on-write, so that an estimator which scales its input in place cannot reach the file.
        arrays[name] = np.asarray(np.memmap(path, layout["dtype"], "c", shape=tuple(layout["shape"])))
    return arrays
