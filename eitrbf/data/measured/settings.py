"""What shapes the KIT4 experiment. `conf/data/kit4.yaml` holds the values."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from eitrbf.data.settings import Strict
from eitrbf.errors import InputError

TANK_PHANTOMS = 12_000


class Kit4Data(Strict):
    """A folder of the Open 2D EIT data archive."""

    kind: Literal["kit4"] = "kit4"
    name: str = "kit4"
    path: str
    phantoms: int = Field(TANK_PHANTOMS, ge=100, le=100_000, strict=True)

    @property
    def folder(self) -> Path:
        return Path(self.path).expanduser()

    @property
    def empty_tank(self) -> Path:
        return self.folder / "datamat_1_0.mat"

    @property
    def targets(self) -> Path | None:
        table = self.folder / "targets.csv"
        return table if table.is_file() else None

    def cases(self) -> dict[str, Path]:
        """The file of each case but the empty tank, by a name such as "1_1"."""
        files = sorted(set(self.folder.glob("datamat_*.mat")) - {self.empty_tank})
        return {file.stem.removeprefix("datamat_"): file for file in files}

    def input_files(self) -> list[Path]:
        if not self.empty_tank.is_file() or not self.cases():
            raise InputError(
                f"data.path={self.path} must be a folder with the empty tank, {self.empty_tank.name}, and "
                "further datamat_*.mat files. They are at doi:10.5281/zenodo.1203914"
            )
        return [self.empty_tank, *self.cases().values(), *filter(None, [self.targets])]
