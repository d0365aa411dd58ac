"""The typed settings of one run. `conf/config.yaml` holds the values and says what they mean."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from eitrbf.data.ktc2023.settings import KtcData
from eitrbf.data.measured.settings import Kit4Data
from eitrbf.data.settings import SimulatedData, Strict
from eitrbf.errors import InputError
from eitrbf.models.choices import Count, NetworkChoices
from eitrbf.validation import suggestion, validated

Data = SimulatedData | Kit4Data | KtcData
_DATA_KINDS: dict[str, type[Data]] = {"simulated": SimulatedData, "kit4": Kit4Data, "ktc2023": KtcData}


def _share(level: float) -> float:
    if level >= 1:
        raise ValueError("should be below 1: noise is a share, so 4% is 0.04")
    return level


Level = Annotated[float, Field(ge=0, strict=True), AfterValidator(_share)]
Levels = Annotated[
    tuple[Level, ...],
    Field(min_length=1, max_length=100),
    BeforeValidator(lambda levels: [levels] if isinstance(levels, int | float) else levels),
    AfterValidator(lambda levels: tuple(sorted(set(levels)))),
]
Text = Annotated[str, Field(min_length=1, max_length=1000)]


class Scoring(Strict):
    noise: Level = 0.0
    test_noise: Levels = (0.0, 0.02, 0.04, 0.06, 0.08, 0.1)
    subset: Count | None = None


class Settings(Scoring, NetworkChoices):
    """The network's keys are checked here, but reach a model only where its YAML file refers to them."""

    data: Data
    model: dict[str, Any]
    noise_kind: Literal["rms", "relative"]
    normalize: bool
    seed: int = Field(ge=0, lt=2**32, strict=True)

    runs_dir: Text
    force: bool
    name: Text | None
    tags: dict[Annotated[str, Field(pattern=r"^\w[\w\- ]{0,100}$")], Text]
    report: Text | None
    grids: list[str]
    includes: list[str]


def parse_settings(values: Mapping[str, Any]) -> Settings:
    data = values.get("data")
    if not isinstance(data, dict):
        raise InputError("data must name a file in conf/data, such as data=paper")
    kind = str(data.get("kind", "simulated"))
    if kind not in _DATA_KINDS:
        raise InputError(f"data.kind={kind} is unknown. {suggestion(kind, _DATA_KINDS)}")
    return validated(Settings, {**values, "data": validated(_DATA_KINDS[kind], data, "data.")})
