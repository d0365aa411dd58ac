"""The two folder layouts in which the challenge's data are published."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from eitrbf.errors import InputError

LEVELS = (1, 2, 3, 4, 5, 6, 7)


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
    if (folder / "evaluation_datasets").is_dir():
        frames, truth = "evaluation_datasets/level{level}", "GroundTruths/level_{level}/{number}_true.mat"
    elif (folder / "TrainingData").is_dir():
        frames, truth = "TrainingData", "GroundTruths/true{number}.mat"
    else:
        raise InputError(
            f"data.path: {folder} holds neither evaluation_datasets/ nor TrainingData/; see docs/ktc2023.md"
        )
    return [_level_files(folder, level, frames, truth) for level in levels]


def _level_files(folder: Path, level: int, frames: str, truth: str) -> LevelFiles:
    inside = folder / frames.format(level=level)
    found = {path.stem.removeprefix("data"): path for path in inside.glob("data*.mat")}
    targets = dict(sorted((int(number), path) for number, path in found.items() if number.isdecimal()))
    scored = targets if (folder / "GroundTruths").is_dir() else {}
    truths = {number: folder / truth.format(level=level, number=number) for number in scored}
    files = LevelFiles(level, inside / "ref.mat", targets, truths)
    for path in files.paths:
        if not path.is_file():
            raise InputError(f"level {level} needs {path}, which is missing")
    if not targets:
        raise InputError(f"{inside} holds no target: data1.mat, data2.mat, ...")
    return files
