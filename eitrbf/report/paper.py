"""The paper's Tables 1 and 2, and the settings that we take to be its own."""

from collections.abc import Mapping
from typing import Any

from eitrbf.models.paper import PAPER_K, PAPER_LAM, PAPER_LAM2, paper_layer
from eitrbf.report.labels import PAPER_DATA, method_name

TITLE = (
    "Comparison of Different Radial Basis Function Networks for the Electrical Impedance Tomography (EIT) "
    "Inverse Problem"
)
NAMES = {reg: method_name({"model": "rbf", "reg": reg}) for reg in PAPER_K}
LEVELS = (0.0, 0.02, 0.04, 0.06, 0.08, 0.1)
# In units of 1e-4, at each of LEVELS.
_PUBLISHED = {
    "mse": {
        "none": (3, 17, 57, 121, 207, 307),
        "tikhonov": (4, 6, 12, 23, 37, 54),
        "lasso": (10, 10, 10, 10, 10, 11),
        "enet": (10, 10, 10, 10, 10, 10),
        "augment": (6, 6, 7, 7, 7, 7),
    },
    "mae": {
        "none": (85, 266, 494, 718, 935, 1143),
        "tikhonov": (90, 149, 238, 330, 425, 516),
        "lasso": (144, 144, 142, 138, 135, 132),
        "enet": (143, 142, 141, 140, 140, 141),
        "augment": (117, 118, 120, 123, 128, 134),
    },
}


def published(metric: str, reg: str, level: float) -> float:
    return _PUBLISHED[metric][reg][LEVELS.index(level)] / 1e4


def is_paper_network(settings: Mapping[str, Any]) -> bool:
    return settings["model"] == "rbf" and settings.get("reg") in NAMES


def departures(settings: Mapping[str, Any]) -> list[str]:
    """The settings of a paper network that are not those of the paper's tables."""
    paper = paper_layer(settings["reg"]) | {"lam": PAPER_LAM.get(settings["reg"]), "lam2": PAPER_LAM2}
    paper |= {name: value for name, value in PAPER_DATA.items() if "shifted" not in name}
    paper |= {"noise": 0, "noise_kind": "rms", "normalize": True, "subset": None}
    return [name for name, value in paper.items() if settings.get(name, value) != value]
