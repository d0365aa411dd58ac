"""The typed settings of one run. `conf/config.yaml` holds the values and says what they mean."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from eitrbf.datasets.settings import DataSettings, Measuring, data_settings
from eitrbf.errors import InputError
from eitrbf.models.paper import NetworkKeys
from eitrbf.validation import validated

Text = Annotated[str, Field(min_length=1, max_length=1000)]
SCORED_IN_TRAINING = 2000  # Unless `subset` says otherwise. They show overfitting as well as all would.


class Settings(Measuring, NetworkKeys):
    """The network's keys are checked here, but reach a model only where its YAML file refers to them."""

    data: DataSettings
    model: dict[str, Any]
    model_name: str  # Of its YAML file.
    references: dict[str, str]  # The model's arguments that refer to other settings, as written.

    runs_dir: Text
    force: bool
    name: Text | None
    tags: dict[Annotated[str, Field(pattern=r"^\w[\w\- ]{0,100}$")], Text]
    report: Text | None
    grids: list[str]
    includes: list[str]


def parse_settings(values: Mapping[str, Any]) -> Settings:
    if not isinstance(values.get("data"), dict):
        raise InputError("data must name a file in conf/data, such as data=paper")
    return validated(Settings, {**values, "data": data_settings(values["data"])})
