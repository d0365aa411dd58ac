"""Names for runs, made of the settings in which they differ."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from eitrbf.experiment.record import setting_text

Flat = Mapping[str, Any]
_FIRST = ("model", "data", "reg", "width", "b", "k", "lam", "lam2", "noise")


def setting_order(name: str) -> tuple[int, str]:
    return (_FIRST.index(name) if name in _FIRST else len(_FIRST) + (name == "seed"), name)


def varying(all_settings: Sequence[Flat]) -> list[str]:
    """The settings needed to tell these apart."""
    names = sorted({name for settings in all_settings for name in settings}, key=setting_order)
    return [name for name in names if _varies(name, all_settings)]


def _varies(name: str, all_settings: Sequence[Flat]) -> bool:
    # A model's name accounts for its arguments, and a data set's for its own.
    owner = name.partition(".")[0] if "." in name else None
    present, by_kind = defaultdict(set), defaultdict(set)
    for settings in all_settings:
        if name in settings:
            present[settings.get(owner or "")].add(setting_text(settings[name]))
        by_kind[tuple(settings.get(key) for key in ("model", "data", "reg", "width"))].add(name in settings)
    return name == "subset" or any(len(values) > 1 for values in (*present.values(), *by_kind.values()))


def label(settings: Flat, names: Sequence[str]) -> str:
    """Such as "lasso k=300 noise=0.04". The method comes first, and bare."""
    is_paper_network = settings["model"] == "rbf" and "reg" in settings
    words = [settings["reg"] if is_paper_network else settings["model"]]
    shown = [
        name
        for name in names
        if name in settings and name != "model" and (name != "reg" or not is_paper_network)
    ]
    return " ".join([*map(str, words), *(f"{name}={setting_text(settings[name])}" for name in shown)])


def run_name(settings: Flat, swept: Sequence[str]) -> str:
    """What the sweep varies, and whatever sets the run apart from the usual one in a list of all runs."""
    usual = {"data": "paper", "width": "fixed", "b": 1, "noise": 0, "seed": 0, "normalize": True}
    unusual = [name for name, value in usual.items() if settings.get(name, value) != value]
    return label(settings, sorted({"k", "lam", *swept, *unusual} - {"test_noise"}, key=setting_order))
