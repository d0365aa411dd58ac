"""Names for runs, made of the settings in which they differ."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from eitrbf.datasets.settings import SENSOR_KEYS, names_a_file, paper_data
from eitrbf.defaults import defaults
from eitrbf.experiment.record import setting_text
from eitrbf.models.paper import NetworkKeys

Flat = Mapping[str, Any]
_FIRST = ("model", "data", "reg", "width", "b", "k", "lam", "lam2", "noise")
PAPER_DATA = {f"data.{name}": value for name, value in paper_data().model_dump(mode="json").items()}
PAPER_DATA["data.phantoms._target_"] = PAPER_DATA.pop("data.phantoms")  # As a run records it.
_USUAL = defaults("config") | PAPER_DATA | {"data": "paper"}
FURTHER_SPLITS = ("data.validation", "data.triple", "data.shifted", "data.shifted_size")
_NOT_THE_TEST = (*FURTHER_SPLITS, "data.train")
_MEASURED_TEST = ("data", "data.kind", "data.files", "data.levels", "data.first_dropped")
_SIMULATED_TEST = ("data", "normalize", "noise_kind", "test_noise", "subset")


def what_is_scored(settings: Flat) -> dict[str, Any]:
    """The settings that decide the test frames, the seed apart."""
    if "test_noise" not in settings:  # The frames are those of the files, whatever is simulated to train on.
        return {name: settings[name] for name in _MEASURED_TEST if name in settings}
    names = [name for name in settings if name.startswith(_SIMULATED_TEST) and name not in _NOT_THE_TEST]
    paths = _paths(settings)
    return {name: settings[name] for name in names if name not in paths}


def _paths(settings: Flat) -> list[str]:
    """The keys that name the data set's files. Those count by their contents, whose hash is data.files."""
    keys = [key for key in ("path", *SENSOR_KEYS) if names_a_file(key, settings.get(f"data.{key}"))]
    return [f"data.{key}" for key in keys]


def by_paths(names: Iterable[str], settings: Flat) -> list[str]:
    """With the paths in place of that hash, which tells a reader nothing."""
    return [each for name in names for each in (_paths(settings) if name == "data.files" else [name])]


def setting_order(name: str) -> tuple[int, str]:
    """The usual ones first, then the others by name, and the seed last."""
    if name in _FIRST:
        return _FIRST.index(name), name
    if name == "seed":
        return len(_FIRST) + 1, name
    return len(_FIRST), name


def varying(all_settings: Sequence[Flat]) -> list[str]:
    """The settings needed to tell these apart."""
    names = sorted({name for settings in all_settings for name in settings}, key=setting_order)
    found = [name for name in names if _varies(name, all_settings)]
    # A hash of files says less than their path does.
    paths = {name for settings in all_settings for name in _paths(settings)} | {"model.path"}
    told = {f"{name.partition('.')[0]}.files" for name in found if name in paths}
    return [name for name in found if name not in told]


def _varies(name: str, all_settings: Sequence[Flat]) -> bool:
    # A model's name accounts for its arguments, and a data set's for its own.
    owner = ""
    if "." in name:
        owner = name.partition(".")[0]
    elif name in NetworkKeys.model_fields:
        owner = "model"
    present: dict[object, set] = defaultdict(set)
    by_kind: dict[object, set] = defaultdict(set)
    for settings in all_settings:
        if name in settings:
            present[settings.get(owner)].add(setting_text(settings[name]))
        by_kind[tuple(settings.get(key) for key in ("model", "data", "reg", "width"))].add(name in settings)
    return name == "subset" or any(len(values) > 1 for values in (*present.values(), *by_kind.values()))


def distinguishing(all_settings: Sequence[Flat]) -> list[list[str]]:
    """For each, the varying settings to name. A model's argument is left out where it has the value that
    three quarters share, so that a study of one change at a time names only that change.
    """
    names = varying(all_settings)
    usual = {}
    for name in names:
        if name.startswith("model.") or name == "radial":
            ((text, count),) = Counter(
                setting_text(each[name]) for each in all_settings if name in each
            ).most_common(1)
            usual[name] = text if count >= 0.75 * len(all_settings) else None
    return [
        [name for name in names if setting_text(each.get(name)) != usual.get(name)] for each in all_settings
    ]


def method_name(settings: Flat) -> str:
    """The paper's network is one method for each `reg`, such as rbf-lasso."""
    if settings["model"] == "rbf" and "reg" in settings:
        return f"rbf-{settings['reg']}"
    return str(settings["model"])


def spelt_out(settings: Flat, names: Iterable[str]) -> list[str]:
    """Such as ["k=300", "lam=auto"], without what the method's name tells."""
    told = ("model", "reg") if settings["model"] == "rbf" else ("model",)
    shown = sorted({name for name in names if name in settings and name not in told}, key=setting_order)
    return [f"{name}={setting_text(settings[name])}" for name in shown]


def label(settings: Flat, names: Sequence[str]) -> str:
    """Such as "rbf-lasso k=300 noise=0.04". Training noise is always named, since errors turn on it."""
    if settings.get("noise", 0) not in (0, "auto"):
        names = [*names, "noise"]
    return " ".join([method_name(settings), *spelt_out(settings, names)])


def run_name(settings: Flat, swept: Sequence[str]) -> str:
    """Such as "rbf-lasso k=1000 lam=1.6 seed=2": what is not as in the paper, so that it reads well among all runs."""
    always = ("data", "width", "b", "k", "lam", "noise", "normalize", "seed")
    # The name "paper" must not stand alone for data that is not the paper's.
    changed = [name for name in PAPER_DATA if settings["data"] == "paper" and "shifted" not in name]
    usual = _USUAL | ({"radial": "gaussian"} if settings["model"] == "rbf" else {})
    names = [name for name in {*always, *changed, *swept} if settings.get(name) != usual.get(name)]
    names = [name for name in names if (name, settings.get(name)) != ("noise", "auto")]
    return label(settings, names)
