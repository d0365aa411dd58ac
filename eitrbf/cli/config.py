"""Composes `conf/` and overrides into checked settings, and builds the model that they name."""

import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, cast

from hydra import compose, initialize_config_dir
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import env_override
from hydra.errors import HydraException, InstantiationException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import (
    ConfigAttributeError,
    ConfigKeyError,
    MissingMandatoryValue,
    OmegaConfBaseException,
)
from yaml import YAMLError

from eitrbf.cli.overrides import Axes, axes, for_hydra, parse, task_overrides
from eitrbf.datasets.settings import DataSettings
from eitrbf.defaults import CONF
from eitrbf.errors import InputError
from eitrbf.experiment.settings import Settings, parse_settings
from eitrbf.files import user_path
from eitrbf.sources import flat_items
from eitrbf.validation import suggestion

_GROUPS = ("data", "model", "experiment", "hydra/launcher")
_INNER_MODEL = "model@model."
_SET_AT_LAUNCH = re.compile(r"\$\{hydra:\s*(runtime\.output_dir|job\.num|job\.id|sweep\.subdir)\s*\}")


class _UsersFolder(SearchPathPlugin):
    """Goes ahead of `conf/`, so that a user's file is never passed over for ours of the same name."""

    path: ClassVar[Path | None] = None  # Only while we start Hydra, which a user's program may do too.

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        if self.path:
            search_path.prepend("user", f"file://{self.path}", SearchPathQuery(provider="main"))


Plugins.instance().register(_UsersFolder)


class Composer:
    """Hydra on our `conf/`, and on a user's folder of further files."""

    def __init__(self, folder: str | Path | None = None) -> None:
        if folder and not user_path(folder).is_dir():
            raise InputError(f"--config-dir {folder} is not a folder")
        self._config_dir = user_path(folder).resolve() if folder else None
        self.import_folders = [str(each) for each in (Path.cwd(), self._config_dir) if each]
        self._composed: dict[tuple[str, ...], DictConfig] = {}
        self._own_files: dict[tuple[str, ...], dict[str, bytes]] = {}
        self._resolved = OmegaConf.create()  # Its cache gives all jobs the same ${now:...}.
        with self._hydra():
            self.loader = GlobalHydra.instance().config_loader()

    @contextmanager
    def _hydra(self) -> Iterator[None]:
        """Ours, in the place of any that the caller's own program has started."""
        callers = GlobalHydra.instance().hydra
        GlobalHydra.instance().clear()
        _UsersFolder.path = self._config_dir
        try:
            with initialize_config_dir(str(CONF), "eitrbf", version_base="1.3"):
                yield
        finally:
            _UsersFolder.path = None
            GlobalHydra.instance().hydra = callers

    def axes(self, words: Iterable[str]) -> Axes:
        return axes(words, self.loader.get_group_options)

    def whole(self, overrides: Sequence[str]) -> DictConfig:
        """With Hydra's own node. Composed once, and shared between callers."""
        if (key := tuple(overrides)) not in self._composed:
            self._check_choices(overrides)
            with config_errors(), self._hydra():
                self._composed[key] = compose("config", list(map(for_hydra, key)), return_hydra_config=True)
        return self._composed[key]

    def _check_choices(self, overrides: Sequence[str]) -> None:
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
        choices = tuple(word for word in overrides if not _is_plain(word))
        if self._config_dir and choices not in self._own_files:
            used = self.loader.compute_defaults_list("config", list(map(for_hydra, choices)), RunMode.RUN)
            names = [f"{each.config_path}.yaml" for each in used.defaults]
            self._own_files[choices] = {
                name: path.read_bytes() for name in names if (path := self._config_dir / name).is_file()
            }
        return self._own_files.get(choices, {})

    def job_config(self, overrides: Sequence[str]) -> DictConfig:
        """Without Hydra's node.

        Hydra takes 0.1 s to compose. Most jobs of a sweep differ only in plain values, which are
        set on a copy, so that a thousand jobs are checked in seconds.
        """
        whole = self._of_choices(overrides)
        config = OmegaConf.masked_copy(whole, [str(key) for key in whole if key != "hydra"])
        OmegaConf.set_struct(config, True)
        for override in (parse(for_hydra(word)) for word in overrides if _is_plain(word)):
            with config_errors():
                try:
                    OmegaConf.update(config, override.key_or_group, override.value())
                except (ConfigAttributeError, ConfigKeyError) as error:
                    raise _unknown(override.key_or_group, config) from error
        return config

    def settings(self, overrides: Sequence[str]) -> Settings:
        config = self.job_config(overrides)
        whole = self._of_choices(overrides)
        written = cast(dict, OmegaConf.to_container(config))
        if "experiment" in written:
            raise InputError("a preset's first line must be: # @package _global_")
        if late := _SET_AT_LAUNCH.search(str(written | {"name": None})):
            raise InputError(
                f"{late[0]} is known only once a job starts, but settings are fixed and compared before that. A "
                f"model can read HydraConfig.get().{late[1]} in its fit"
            )
        with config_errors(), _resolving(whole, "${hydra:" in str(written)):
            OmegaConf.copy_cache(self._resolved, config)
            values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
            OmegaConf.copy_cache(config, self._resolved)
        references = {
            name: str(value) for name, value in flat_items(written.get("model")) if "${" in str(value)
        }
        model_name = whole.hydra.runtime.choices.get("model", "")
        return parse_settings(values | {"model_name": model_name, "references": references})

    def for_launch(self, overrides: Sequence[str], runs_dir: Path) -> DictConfig:
        """As `whole`, with the sweep's one time and its folder for Hydra's files worked out."""
        config = self.job_config(overrides)
        with config_errors(), open_dict(config):
            config.hydra = self._of_choices(overrides).hydra
            config.hydra.overrides.task = task_overrides(overrides)
            config.runs_dir = str(runs_dir)
            OmegaConf.copy_cache(self._resolved, config)
            config.hydra.sweep.dir = str(user_path(config.hydra.sweep.dir))
            OmegaConf.copy_cache(config, self._resolved)
        return config

    def _of_choices(self, overrides: Sequence[str]) -> DictConfig:
        return self.whole([word for word in overrides if not _is_plain(word)])


@contextmanager
def _resolving(whole: DictConfig, needs_hydra: bool) -> Iterator[None]:
    """What a job would have for ${hydra:...} and ${oc.env:...}."""
    callers = HydraConfig.instance().cfg
    if needs_hydra:
        HydraConfig.instance().set_config(copy.deepcopy(whole))
    try:
        with env_override(whole.hydra.job.env_set):
            yield
    finally:
        HydraConfig.instance().cfg = callers


def _is_plain(word: str) -> bool:
    override = parse(word)
    key = override.get_key_element()
    names_a_value = re.fullmatch(r"(?!hydra\.)[a-z_]\w*(\.[a-z_]\w*)*", key, re.IGNORECASE)
    return bool(names_a_value) and key not in _GROUPS and not isinstance(override.value(), dict)


def _unknown(key: str, config: DictConfig) -> InputError:
    known = {name for name, _ in flat_items(OmegaConf.to_container(config))} | set(_GROUPS)
    nested = [name for name in sorted(known) if name.endswith(f".{key}")]
    hint = f"Did you mean {nested[0]}?" if nested else suggestion(key, known)
    if key.startswith(("model.", "tags.", "data.phantoms.")):
        hint = f"To add it, write +{key}=... {hint if hint.startswith('Did') else ''}"
    return InputError(f"{key} is not a setting. {hint}")


def build_model(arguments: dict[str, Any]) -> Any:
    from eitrbf.models.nesting import task_taker

    try:
        model = instantiate(arguments, _convert_="all")
    except InstantiationException as error:
        raise InputError(
            f"cannot build the model {arguments['_target_']}: {error.__cause__ or error}"
        ) from error
    except SystemExit as error:
        raise InputError(
            f"building the model {arguments['_target_']} called sys.exit({error.code!r})"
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
    except InputError:
        raise
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} is needed: add {error.full_key}=... to the command") from error
    except (HydraException, OmegaConfBaseException, YAMLError, ValueError) as error:
        cause = f": {str(error.__cause__).splitlines()[0]}" if error.__cause__ else ""
        raise InputError(" ".join(str(error).split("\n\n")[0].split()) + cause) from error
