"""Composes `conf/` and overrides into checked settings, and builds the model that they name."""

import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, cast

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, InstantiationException
from hydra.types import RunMode
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError

from eitrbf.cli.overrides import parse
from eitrbf.datasets.settings import DataSettings
from eitrbf.defaults import CONF
from eitrbf.errors import InputError
from eitrbf.experiment.settings import Settings, parse_settings
from eitrbf.sources import flat_items
from eitrbf.validation import suggestion

_GROUPS = ("data", "model", "experiment", "hydra/launcher")
_INNER_MODEL = "model@model."


class Composer:
    """Hydra's config loader on our `conf/`, and on a user's folder of further files."""

    def __init__(self, folder: str | Path | None = None) -> None:
        config_dir = Path(folder).expanduser() if folder else None
        version.setbase("1.3")
        setup_globals()
        search_path = create_config_search_path(f"file://{CONF}")
        if config_dir is not None:
            if not config_dir.is_dir():
                raise InputError(f"--config-dir {config_dir} is not a folder")
            # Ahead of ours, so that a user's file is never passed over for one of the same name.
            search_path.prepend("user", f"file://{config_dir.resolve()}", SearchPathQuery(provider="main"))
        self.import_folders = [str(each.resolve()) for each in (Path(), config_dir) if each]
        self._config_dir = config_dir
        self.loader = ConfigLoaderImpl(search_path)
        self._own_files = cache(self._read_own_files)
        self._composed: dict[tuple[str, ...], DictConfig] = {}

    def whole(self, overrides: Sequence[str]) -> DictConfig:
        """With Hydra's own node. Composed once, and shared between callers."""
        for override in map(parse, overrides):
            group = override.key_or_group
            choice = override.value()
            if group in _GROUPS and not override.is_delete() and (group, choice) != ("experiment", None):
                options = self.loader.get_group_options(group)
                if choice not in options:
                    hint = suggestion(str(choice), options)
                    if str(choice).startswith("submitit"):
                        hint += " Slurm needs the extra: pip install '.[slurm]'."
                    raise InputError(f"{group}={choice} is unknown. {hint}")
            if group.startswith("hydra.launcher.") and not any(
                word.startswith("hydra/launcher=") for word in overrides
            ):
                raise InputError(f"{group} needs a launcher, such as hydra/launcher=joblib")
        if (key := tuple(overrides)) not in self._composed:
            with config_errors():
                self._composed[key] = self.loader.load_configuration("config", list(overrides), RunMode.RUN)
        return self._composed[key]

    def applicable(self, overrides: Sequence[str]) -> list[str]:
        """Without the keys of other data sets and models, such as data.path for data=paper."""
        choices = [word for word in overrides if not _is_plain(word)]
        outer = self.whole([word for word in choices if not word.startswith(_INNER_MODEL)])

        def is_known(word: str) -> bool:
            # The choice of a model within the model counts as the key that it fills.
            is_scoped = _is_plain(word) or word.startswith(_INNER_MODEL)
            group, _, rest = parse(word).get_key_element().rpartition("@")[2].partition(".")
            if not (is_scoped and rest and group in ("data", "model")):
                return True
            return rest.partition(".")[0] in list(outer.get(group) or ())

        return list(filter(is_known, overrides))

    def own_files(self, overrides: Sequence[str]) -> dict[str, bytes]:
        """The YAML files in the user's folder that a job is composed from."""
        return self._own_files(tuple(word for word in overrides if not _is_plain(word)))

    def _read_own_files(self, choices: tuple[str, ...]) -> dict[str, bytes]:
        if self._config_dir is None:
            return {}
        used = self.loader.compute_defaults_list("config", list(choices), RunMode.RUN).defaults
        paths = {f"{each.config_path}.yaml": self._config_dir / f"{each.config_path}.yaml" for each in used}
        return {name: path.read_bytes() for name, path in paths.items() if path.is_file()}

    def settings(self, overrides: Sequence[str]) -> Settings:
        return settings_of(*self.compose(overrides))

    def compose(self, overrides: Sequence[str]) -> tuple[DictConfig, str]:
        """A job's config and its model's name.

        Hydra takes 0.1 s to compose. Most jobs of a sweep differ only in plain values, which are
        set on a copy, so that a thousand jobs are checked in seconds.
        """
        plain = [word for word in overrides if _is_plain(word)]
        whole = self.whole([word for word in overrides if not _is_plain(word)])
        values: Any = OmegaConf.to_container(
            OmegaConf.masked_copy(whole, [str(key) for key in whole if key != "hydra"])
        )
        for override in map(parse, plain):
            *parents, last = override.key_or_group.split(".")
            node = values
            for part in parents:
                node = node.get(part) if isinstance(node, dict) else None
            if not isinstance(node, dict) or last not in node:
                raise _unknown(override.key_or_group, values)
            node[last] = copy.deepcopy(override.value())
        with config_errors():
            return OmegaConf.create(values), whole.hydra.runtime.choices.get("model", "")


def _is_plain(word: str) -> bool:
    override = parse(word)
    key = override.get_key_element()
    names_a_value = re.fullmatch(r"(?!hydra\.)[a-z_]\w*(\.[a-z_]\w*)*", key, re.IGNORECASE)
    return bool(names_a_value) and key not in _GROUPS and not isinstance(override.value(), dict)


def _unknown(key: str, values: dict[str, Any]) -> InputError:
    known = {name for name, _ in flat_items(values)} | set(_GROUPS)
    nested = [name for name in sorted(known) if name.endswith(f".{key}")]
    hint = f"Did you mean {nested[0]}?" if nested else suggestion(key, known)
    if key.startswith(("model.", "tags.", "data.phantoms.")):
        hint = f"To add it, write +{key}=... {hint if hint.startswith('Did') else ''}"
    return InputError(f"{key} is not a setting. {hint}")


def settings_of(config: DictConfig, model_name: str) -> Settings:
    with config_errors():
        values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    if "experiment" in values:
        raise InputError("a preset's first line must be: # @package _global_")
    unresolved = flat_items(cast(dict, OmegaConf.to_container(config)).get("model"))
    references = {name: str(value) for name, value in unresolved if "${" in str(value)}
    return parse_settings(values | {"model_name": model_name, "references": references})


def build_model(arguments: dict[str, Any]) -> Any:
    from eitrbf.models.nesting import task_taker

    try:
        model = instantiate(arguments, _convert_="all")
    except InstantiationException as error:
        raise InputError(
            f"cannot build the model {arguments['_target_']}: {error.__cause__ or error}"
        ) from error
    if not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise InputError(f"the model {arguments['_target_']} needs the methods fit and predict")
    task_taker(model)  # Refuses a network that its task cannot reach.
    return model


def refuse_ignored(keys: Iterable[str], data_sets: Sequence[DataSettings]) -> None:
    for key in keys:
        reasons = [data.why_ignored(key) for data in data_sets]
        if all(reasons):
            raise InputError(f"{key} can have no effect {reasons[0]}, so leave it out")


@contextmanager
def config_errors() -> Iterator[None]:
    try:
        yield
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} is needed: add {error.full_key}=... to the command") from error
    except (HydraException, OmegaConfBaseException, YAMLError, ValueError) as error:
        cause = f": {str(error.__cause__).splitlines()[0]}" if error.__cause__ else ""
        raise InputError(" ".join(str(error).split("\n\n")[0].split()) + cause) from error
