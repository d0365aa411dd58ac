"""One run to be made: the settings that have an effect, and the key by which a repeat is known."""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from eitrbf.data.cache import Cache
from eitrbf.data.settings import SimulatedData
from eitrbf.errors import InputError
from eitrbf.experiment.result import Result
from eitrbf.experiment.settings import Settings
from eitrbf.experiment.sources import locate, source_fingerprint
from eitrbf.fingerprint import code_fingerprint, digest, file_digest
from eitrbf.models.choices import PAPER_LAM2, ModelChoices, NetworkChoices
from eitrbf.validation import validated


@dataclass(frozen=True)
class Job:
    settings: Settings
    model: dict[str, Any]  # `_target_` and the arguments in effect
    choices: ModelChoices | None  # Those arguments, checked, if the model's class has a schema.
    in_effect: dict[str, Any]  # Flat, by the names used on the command line.
    code: str  # Changes with any source that shapes the result.
    key: str

    @property
    def runs_dir(self) -> Path:
        return Path(self.settings.runs_dir).expanduser().absolute()

    @property
    def cache(self) -> Cache:
        return Cache(self.runs_dir / "cache")

    def run(self, build_model: Callable[[dict[str, Any]], Any]) -> Result:
        # Each kind of data has a module here. They load on demand, since they are slow to import.
        module = import_module(f"eitrbf.experiment.{self.settings.data.kind}")
        if isinstance(self.settings.data, SimulatedData):
            return module.run(
                self.settings, build_model(self.model), self.in_effect.get("noise", 0.0), self.cache
            )
        return module.run(self.settings.data, self.settings.seed, self.cache)


def plan_job(settings: Settings, model_name: str, references: Mapping[str, str]) -> Job:
    """`references` holds the model's arguments that refer to other settings, as written."""
    data = settings.data
    about_data = {f"data.{name}": value for name, value in data.model_dump(mode="json").items()}
    about_data |= {"data": about_data.pop("data.name"), "seed": settings.seed}
    del about_data["data.kind"]
    if not isinstance(data, SimulatedData):
        files = [(path.parent.name, path.name, file_digest(path)) for path in data.input_files()]
        in_effect = {"model": "rbf", **about_data, "data.files": digest(files)}
        key = digest([in_effect | {"data.path": None}, code_fingerprint()])
        return Job(settings, {}, None, in_effect, code_fingerprint(), key)

    if not data.shifted:
        del about_data["data.shifted_size"]
    model, choices = _model_in_effect(settings.model, data.train, settings.normalize)
    in_effect = {"model": model_name}
    for name, value in flat_items(model):
        # What follows the seed is kept as written, so that runs over seeds can be pooled.
        written = references.get(name, "")
        if written != "${seed}":
            key = name if name in NetworkChoices.model_fields else f"model.{name}"
            in_effect[key] = written if "${seed}" in written else value
    if choices is None or choices.takes_training_noise:
        in_effect["noise"] = settings.noise
    in_effect |= (
        settings.model_dump(mode="json", include={"test_noise", "noise_kind", "normalize"}) | about_data
    )
    if settings.subset and settings.subset < max(data.sizes.values()):
        in_effect["subset"] = settings.subset
    targets = [value for name, value in flat_items(model) if name.endswith("_target_")]
    code = digest([code_fingerprint(), source_fingerprint(targets)])
    return Job(settings, model, choices, in_effect, code, digest([in_effect, model, code]))


def flat_items(node: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested settings under dotted names. A list of plain values is a leaf."""
    if isinstance(node, list) and any(isinstance(item, dict | list) for item in node):
        node = dict(enumerate(node))
    if isinstance(node, Mapping):
        for part, child in node.items():
            yield from flat_items(child, f"{name}.{part}" if name else str(part))
    else:
        yield name, node


def _model_in_effect(
    model: dict[str, Any], samples: int, normalize: bool
) -> tuple[dict[str, Any], ModelChoices | None]:
    if not isinstance(model.get("_target_"), str):
        raise InputError("a model's YAML file needs _target_, the dotted path of its class")
    schema = getattr(locate(model["_target_"]), "Choices", None)
    if not (isinstance(schema, type) and issubclass(schema, ModelChoices)):
        return model, None
    passed_on = {name: model[name] for name in ("_target_", "random_state") if name in model}
    choices = validated(
        schema, {name: value for name, value in model.items() if name not in passed_on}, "model."
    )
    if isinstance(choices, NetworkChoices) and choices.lam is None and not normalize:
        # The default weights are for unit frames. On volts they would leave a constant image.
        lam2 = "half" if choices.lam2 == PAPER_LAM2 else choices.lam2
        choices = choices.model_copy(update={"lam": "auto", "lam2": lam2})
    return passed_on | choices.in_effect(samples), choices


def make_importable(folders: list[str]) -> None:
    """Let `_target_` name modules in these folders."""
    sys.path.extend(folder for folder in folders if folder not in sys.path)
