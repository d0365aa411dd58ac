"""What shapes a data set. `conf/data/` holds the values and says what they mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictStr, model_validator

from eitrbf.datasets import kind_module
from eitrbf.defaults import defaults
from eitrbf.errors import InputError
from eitrbf.files import existing_file, user_path
from eitrbf.validation import Count, Positive, Strict, suggestion, validated

if TYPE_CHECKING:
    from eitrbf.physics.sensor import Sensor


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
REMEASURED = ("contact", "displaced", "fine")  # These test sets measure the phantoms of `test` again.
_OUR_PHANTOMS = ("shapes", "radius", "conductivity", "resistive")
_BUILT_IN_OUTLINES = ("disc", "thorax", "chest")
SENSOR_KEYS = ("outline", "electrodes", "protocol")  # Each may name a file.


def names_a_file(key: str, value: object) -> bool:
    return isinstance(value, str) and not (key == "outline" and value in _BUILT_IN_OUTLINES)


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

    def __hash__(self) -> int:
        return hash(self.model_dump_json())  # A field may hold a dictionary.

    def why_ignored(self, key: str) -> str | None:
        """For a key as it stands on the command line: where it can have no effect, or None."""
        return f"on data={self.label}" if key in self.ignored else None

    @property
    def in_effect(self) -> dict[str, Any]:
        """The settings that a run records."""
        return self.model_dump(mode="json", exclude={"name"})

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


class SensorKeys(Strict):
    """The body, its electrodes and the protocol. docs/own-body.md describes the files that these may name."""

    outline: str
    electrodes: Annotated[int, Field(ge=6, le=64)] | StrictStr
    electrode_width: float | None
    protocol: str | None = None
    drive_skip: int = Field(ge=0)
    sense_skip: int = Field(ge=0)

    @property
    def files(self) -> dict[str, str]:
        """By their keys."""
        return {key: getattr(self, key) for key in SENSOR_KEYS if names_a_file(key, getattr(self, key))}

    @property
    def sensor(self) -> Sensor:
        from eitrbf.datasets.setups import sensor_of  # It is slow to import.

        return sensor_of(self)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.protocol and (self.drive_skip or self.sense_skip or getattr(self, "rotating", False)):
            raise ValueError("data.protocol lists the pairs, so the skips and data.rotating cannot be set")
        count = self.electrodes
        if isinstance(count, int) and max(self.drive_skip, self.sense_skip) > count - 2:
            raise ValueError(f"with {count} electrodes a skip can be {count - 2} at most")
        return self


class Setup(SensorKeys):
    """With all else that a simulator is made of."""

    electrode_width: Positive
    contact_impedance: Positive
    current: Positive
    rotating: bool
    rings: Rings
    image_rings: Rings

    @property
    def is_pyeits_thorax(self) -> bool:
        """Whether pyEIT's own mesh and electrodes serve. With other settings, its outline is meshed as any is."""
        names = ("electrodes", "electrode_width", "protocol", "rings", "image_rings")
        return self.outline == "thorax" and all(
            getattr(self, name) == getattr(paper_data(), name) for name in names
        )

    @model_validator(mode="after")
    def _can_be_meshed(self) -> Self:
        count = self.electrodes
        if isinstance(count, int) and not self.protocol:
            if self.electrode_width * count >= 360:
                raise ValueError(f"{count} electrodes of {self.electrode_width}° would touch")
            if 2 * self.rings < count:
                raise ValueError(f"{count} electrodes need {(count + 1) // 2} rings or more")
        return self


class ScoredBySimulation(DataSettings, SensorKeys):
    """Its `validation` split is drawn as `test` is. Settings are chosen on the one, and reported on the other."""

    phantoms: dict[str, Any] | None = None  # The `_target_` of a user's function, and its arguments.
    test: Size
    validation: Size | None

    @property
    def tests(self) -> dict[str, int]:
        """The size of each split that is not trained on."""
        return {"test": self.test, "validation": self.validation or max(2, self.test // 2)}

    def input_files(self) -> list[Path]:
        return [existing_file(path, f"data.{key}") for key, path in self.files.items()]

    def why_ignored(self, key: str) -> str | None:
        is_count = key == "data.electrodes" and isinstance(self.electrodes, int)
        if is_count and self.protocol and self.electrodes != self.sensor.electrodes:
            return f"with a protocol for {self.sensor.electrodes} electrodes"
        if key == "data.electrode_width" and self.files and self.sensor.has_widths:
            return "where the table of the electrodes gives their widths"
        if key == "data.triple" and self.phantoms:
            return "with data.phantoms"
        return super().why_ignored(key)

    @property
    def in_effect(self) -> dict[str, Any]:
        values = super().in_effect
        overruled = []
        if self.protocol:
            overruled += ["drive_skip", "sense_skip", "rotating"]
            overruled += [] if "electrodes" in self.files else ["electrodes"]
        if self.kind == "tank" and self.outline == "disc":
            overruled.append("outline")
        overruled += [name for name in ("protocol", "phantoms", "validation") if values.get(name) is None]
        return {name: value for name, value in values.items() if name not in overruled}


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
        if self.is_pyeits_thorax and "displaced" in self.shifted:
            raise ValueError("the thorax has a fixed mesh, so its electrodes cannot be displaced")
        if self.phantoms is not None:
            changed = [name for name in _OUR_PHANTOMS if getattr(self, name) != getattr(paper_data(), name)]
            if ours := changed + [name for name in self.shifted if name not in REMEASURED]:
                raise ValueError(f"data.phantoms draws all of the phantoms, so {ours[0]} can have no effect")
        return self

    @property
    def tests(self) -> dict[str, int]:
        shifted: dict[str, int] = dict.fromkeys(self.shifted, self.shifted_size)
        return super().tests | ({} if self.phantoms else {"triple": self.triple}) | shifted

    @property
    def in_effect(self) -> dict[str, Any]:
        idle = ["kind", *([] if self.shifted else ["shifted_size"])]
        if self.phantoms:
            idle += [*_OUR_PHANTOMS, "triple"]
        return {name: value for name, value in super().in_effect.items() if name not in idle}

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


class RealisticData(ScoredBySimulation):
    """Simulations with a real instrument's errors, on which `reconstruct` can train."""

    ignored = ("noise_kind",)

    image_rings: Rings
    train: TrainingSize

    @model_validator(mode="after")
    def _has_a_possible_width(self) -> Self:
        width = self.electrode_width
        widest = (
            0.95 * 360 / (self.electrodes if isinstance(self.electrodes, int) and not self.protocol else 6)
        )
        if width is not None and not 0.1 <= width <= widest:
            raise ValueError(
                f"the electrodes' width is in degrees, from 0.1 to {widest:.1f} here, not {width:g}. It is "
                "360 × width / the length of the wall, or 57.3 × width / radius"
            )
        return self


class ChestData(RealisticData):
    phantoms: None = None


class MeasuredData(DataSettings):
    """Real frames in a folder, and simulations of their tank to train on."""

    ignored = ("test_noise", "noise_kind", "subset")

    path: str
    image_rings: Rings
    train: TrainingSize

    @property
    def folder(self) -> Path:
        """One `data.path` serves several data sets if it has a folder named after each."""
        given = user_path(self.path)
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
    "tank": (RealisticData, "data/tank"),
    "chest": (ChestData, "data/chest"),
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
