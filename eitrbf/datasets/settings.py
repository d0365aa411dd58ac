"""What shapes a data set. `conf/data/` holds the values and says what they mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from eitrbf.datasets import kind_module
from eitrbf.defaults import defaults
from eitrbf.errors import InputError
from eitrbf.files import existing_file
from eitrbf.validation import Count, Positive, Strict, suggestion, validated


def _ordered(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("the lower end must come first")
    return pair


def _share(level: float) -> float:
    if level >= 1:
        raise ValueError("should be below 1: noise is a share, so 4% is 0.04")
    return level


Range = Annotated[tuple[Positive, Positive], AfterValidator(_ordered)]
Size = Annotated[int, Field(ge=2, le=100_000_000, strict=True)]
TrainingSize = Annotated[int, Field(ge=100, le=1_000_000, strict=True)]
Rings = Annotated[int, Field(ge=2, le=250, strict=True)]
Shift = Literal["ellipses", "polygons", "resistive", "contact", "displaced", "fine"]
NoiseLevel = Annotated[float, Field(ge=0, strict=True), AfterValidator(_share)]
NoiseLevels = Annotated[
    tuple[NoiseLevel, ...],
    Field(min_length=1, max_length=100),
    BeforeValidator(lambda levels: [levels] if isinstance(levels, int | float) else levels),
    AfterValidator(lambda levels: tuple(sorted(set(levels)))),
]
_USUAL_COVER = 1 / 3  # The share of a tank's wall under electrodes, where their width is not given.


class Measuring(Strict):
    """The keys of `conf/config.yaml` that a data set may obey."""

    seed: int = Field(ge=0, lt=2**32, strict=True)
    noise: NoiseLevel | Literal["auto"]
    test_noise: NoiseLevels
    noise_kind: Literal["rms", "relative"]
    normalize: bool
    subset: Count | None


@dataclass(frozen=True)
class DataPlan:
    """What is known of a data set before any work, so that a method can refuse it."""

    train: int  # Phantoms.
    tests: dict[str, int]  # Frames in each other split.
    values: int  # In a frame, at most.
    outputs: int  # Triangles in an image.
    test_noise: tuple[float, ...] = ()  # Of the test frames. A kind that obeys that setting leaves it empty.


class DataSettings(Strict):
    # The keys of a run that can have no effect on this kind of data.
    ignored: ClassVar[tuple[str, ...]] = ()

    kind: str
    name: str

    @property
    def is_paper(self) -> bool:
        """Whether methods train on what the paper's did."""
        return False

    @property
    def label(self) -> str:
        return self.name

    def input_files(self) -> list[Path]:
        """Every file that a run reads."""
        return []


class Setup(Strict):
    """The body, its electrodes and the protocol."""

    outline: Literal["disc", "thorax"]
    electrodes: int = Field(ge=6, le=64)
    electrode_width: Positive
    contact_impedance: Positive
    current: Positive
    drive_skip: int = Field(ge=0)
    sense_skip: int = Field(ge=0)
    rotating: bool
    rings: Rings
    image_rings: Rings

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if max(self.drive_skip, self.sense_skip) > self.electrodes - 2:
            raise ValueError(f"with {self.electrodes} electrodes a skip can be {self.electrodes - 2} at most")
        if self.electrode_width * self.electrodes >= 360:
            raise ValueError(f"{self.electrodes} electrodes of {self.electrode_width}° would touch")
        if 2 * self.rings < self.electrodes:
            raise ValueError(f"{self.electrodes} electrodes need {(self.electrodes + 1) // 2} rings or more")
        for name in ("electrodes", "electrode_width", "rings", "image_rings"):
            if self.outline == "thorax" and getattr(self, name) != getattr(paper_data(), name):
                raise ValueError(f"the thorax has a fixed mesh with 16 electrodes, so {name} cannot be set")
        return self


class ScoredBySimulation(DataSettings):
    """Its `validation` split is drawn as `test` is. Settings are chosen on the one, and reported on the other."""

    test: Size
    validation: Size | None

    @property
    def tests(self) -> dict[str, int]:
        """The size of each split that is not trained on."""
        return {"test": self.test, "validation": self.validation or max(2, self.test // 2)}


class SimulatedData(ScoredBySimulation, Setup):
    """A set-up, its phantoms and the sizes of the splits."""

    shapes: tuple[Literal["circle", "ellipse", "polygon"], ...] = Field(min_length=1)
    radius: Range
    conductivity: Range
    resistive: float = Field(ge=0, le=1)
    train: Size
    triple: Size
    shifted: tuple[Shift, ...]
    shifted_size: Size

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if self.radius[1] > 0.35:
            raise ValueError("three inclusions fit in the body only if the radius is 0.35 or less")
        if self.outline == "thorax" and "displaced" in self.shifted:
            raise ValueError("the thorax has a fixed mesh, so its electrodes cannot be displaced")
        return self

    @property
    def tests(self) -> dict[str, int]:
        shifted: dict[str, int] = dict.fromkeys(self.shifted, self.shifted_size)
        return super().tests | {"triple": self.triple} | shifted

    @property
    def recipe(self) -> dict[str, Any]:
        """What shapes each phantom and its voltages, whatever the splits are."""
        sizes = {"train", "test", "validation", "triple", "shifted", "shifted_size"}
        return self.model_dump(exclude={"name", *sizes})

    @property
    def is_paper(self) -> bool:
        return self.recipe == paper_data().recipe and self.train == paper_data().train

    @property
    def label(self) -> str:
        if self.name == "paper" and self.shapes != paper_data().shapes:
            return "+".join(f"{shape}s" for shape in self.shapes)
        return self.name


class TankData(ScoredBySimulation):
    ignored = ("noise_kind",)

    electrodes: int = Field(ge=6, le=64)
    electrode_width: float | None
    drive_skip: int = Field(ge=0)
    sense_skip: int = Field(ge=0)
    image_rings: Rings
    train: TrainingSize

    @model_validator(mode="after")
    def _fits(self) -> Self:
        widest = 0.95 * 360 / self.electrodes
        if not 0.1 <= self.width <= widest:
            raise ValueError(
                f"the electrodes' width is in degrees, from 0.1 to {widest:.1f} for {self.electrodes} "
                f"electrodes, not {self.width:g}. It is 57.3 × width / radius of the tank"
            )
        return self

    @property
    def width(self) -> float:
        return _USUAL_COVER * 360 / self.electrodes if self.electrode_width is None else self.electrode_width


class MeasuredData(DataSettings):
    """Real frames in a folder, and simulations of their tank to train on."""

    ignored = ("test_noise", "noise_kind", "subset")

    path: str
    image_rings: Rings
    train: TrainingSize

    @property
    def folder(self) -> Path:
        """One `data.path` serves several data sets if it has a folder named after each."""
        given = Path(self.path).expanduser()
        return given / self.kind if (given / self.kind).is_dir() else given

    def input_files(self) -> list[Path]:
        return kind_module(self.kind).input_files(self)


class KtcData(MeasuredData):
    levels: tuple[Annotated[int, Field(ge=1, le=7, strict=True)], ...] = Field(min_length=1)
    first_dropped: int = Field(ge=1, le=32, strict=True)


class FileData(DataSettings):
    ignored = ("test_noise", "normalize")

    path: str

    def input_files(self) -> list[Path]:
        return [existing_file(self.path, "data.path")]


# Each kind's schema, and the file that fills in what a user's own file leaves out.
_KINDS: dict[str, tuple[type[DataSettings], str]] = {
    "simulated": (SimulatedData, "data/paper"),
    "tank": (TankData, "data/tank"),
    "kit4": (MeasuredData, "data/kit4"),
    "ktc2023": (KtcData, "data/ktc2023"),
    "file": (FileData, "data/file"),
}


def data_settings(values: Mapping[str, Any]) -> Any:
    """The checked settings of the kind that `values` names."""
    kind = str(values.get("kind", "simulated"))
    if kind not in _KINDS:
        raise InputError(f"data.kind={kind} is unknown. {suggestion(kind, _KINDS)}")
    schema, file = _KINDS[kind]
    contents = defaults(file)
    return validated(schema, {**contents.get("data", contents), **values}, "data.")


@cache
def paper_data() -> SimulatedData:
    return data_settings({})
