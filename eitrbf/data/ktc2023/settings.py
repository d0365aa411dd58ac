"""Where the challenge's files are and how much work goes into them. See `conf/data/ktc2023.yaml`."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from eitrbf.data.ktc2023.layout import LEVELS, LevelFiles, find_files
from eitrbf.data.settings import Strict

Level = Annotated[int, Field(ge=LEVELS[0], le=LEVELS[-1], strict=True)]


class KtcData(Strict):
    kind: Literal["ktc2023"] = "ktc2023"
    name: str = "ktc2023"
    path: str
    levels: tuple[Level, ...] = Field(LEVELS, min_length=1)
    train: int = Field(40_000, ge=100, le=1_000_000, strict=True)
    centres: int = Field(3000, ge=10, le=10_000, strict=True)
    fits: int = Field(300, ge=1, le=100_000, strict=True)
    first_dropped: int = Field(1, ge=1, le=32, strict=True)

    @model_validator(mode="after")
    def _enough_scenes(self) -> Self:
        if self.centres > self.train:
            raise ValueError(
                f"{self.centres} centres need at least as many scenes to train on, not {self.train}"
            )
        return self

    def files(self) -> list[LevelFiles]:
        return find_files(Path(self.path).expanduser(), sorted(set(self.levels)))

    def input_files(self) -> list[Path]:
        """Every file that a run reads."""
        return sorted({path for level in self.files() for path in level.paths})
