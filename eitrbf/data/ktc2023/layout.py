"""The two folder layouts in which the challenge's data are published."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from eitrbf.errors import InputError

LEVELS = (1, 2, 3, 4, 5, 6, 7)
REFERENCE = "ref.mat"


class Layout(NamedTuple):
    frames: str  # The folder with REFERENCE and data1.mat, data2.mat, ...
    truth: str


EVALUATION = Layout("evaluation_datasets/level{level}", "GroundTruths/level_{level}/{number}_true.mat")
TRAINING = Layout("TrainingData", "GroundTruths/true{number}.mat")


@dataclass(frozen=True)
class LevelFiles:
    """The empty tank of one level, and its targets and truths by number. There may be no truths."""

    level: int
    reference: Path
    targets: dict[int, Path]
    truths: dict[int, Path]

    @property
    def paths(self) -> list[Path]:
        return [self.reference, *self.targets.values(), *self.truths.values()]


def find_files(folder: Path, levels: Sequence[int]) -> list[LevelFiles]:
    """In the training layout, all levels share the same files."""
    if not folder.is_dir():
        raise InputError(f"data.path: {folder} is not a folder")
    for layout in (EVALUATION, TRAINING):
        if (folder / Path(layout.frames).parts[0]).is_dir():
            return [_level_files(folder, level, layout) for level in levels]
    raise InputError(
        f"data.path: {folder} holds neither evaluation_datasets/ nor TrainingData/; see docs/ktc2023.md"
    )


def _level_files(folder: Path, level: int, layout: Layout) -> LevelFiles:
    inside = folder / layout.frames.format(level=level)
    found = {path.stem.removeprefix("data"): path for path in inside.glob("data*.mat")}
    targets = dict(sorted((int(number), path) for number, path in found.items() if number.isdecimal()))
    scored = targets if (folder / "GroundTruths").is_dir() else {}
    truths = {number: folder / layout.truth.format(level=level, number=number) for number in scored}
    files = LevelFiles(level, inside / REFERENCE, targets, truths)
    for path in files.paths:
        if not path.is_file():
            raise InputError(f"level {level} needs {path}, which is missing")
    if not targets:
        raise InputError(f"{inside} holds no target: data1.mat, data2.mat, ...")
    return files
