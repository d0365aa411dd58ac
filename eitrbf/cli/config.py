"""Composes `conf/` and overrides into checked settings."""

import copy
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError

from eitrbf.cli.folders import CONF
from eitrbf.cli.overrides import parse
from eitrbf.errors import InputError
from eitrbf.experiment.job import flat_items
from eitrbf.experiment.settings import Settings, parse_settings
from eitrbf.validation import suggestion

_GROUPS = ("data", "model", "experiment", "hydra/launcher")


class Composer:
    """Hydra's config loader on our `conf/`, and on a user's folder of further files."""

    def __init__(self, config_dir: Path | None = None) -> None:
        version.setbase("1.3")
        setup_globals()
        search_path = create_config_search_path(f"file://{CONF}")
        if config_dir is not None:
            if not config_dir.is_dir():
                raise InputError(f"--config-dir {config_dir} is not a folder")
            # Ahead of ours, so that a user's file is never passed over for one of the same name.
            search_path.prepend("user", f"file://{config_dir.resolve()}", SearchPathQuery(provider="main"))
        self.loader = ConfigLoaderImpl(search_path)
        self._composed: dict[tuple[str, ...], DictConfig] = {}

    def whole(self, overrides: Sequence[str]) -> DictConfig:
        """With Hydra's own node. Composed once, and shared between callers."""
        for override in map(parse, overrides):
            group, choice = override.key_or_group, override.value()
            if group in _GROUPS and not override.is_delete() and (group, choice) != ("experiment", None):
                options = self.loader.get_group_options(group)
                if choice not in options:
                    extra = " Slurm needs the extra: pip install '.[slurm]'." * str(choice).startswith(
                        "submitit"
                    )
                    raise InputError(
                        f"{group}={choice} is unknown. {suggestion(str(choice), options)}{extra}"
                    )
            if group.startswith("hydra.launcher.") and not any(
                word.startswith("hydra/launcher=") for word in overrides
            ):
                raise InputError(f"{group} needs a launcher, such as hydra/launcher=joblib")
        if (key := tuple(overrides)) not in self._composed:
            with config_errors():
                self._composed[key] = self.loader.load_configuration("config", list(overrides), RunMode.RUN)
        return self._composed[key]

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
    names_a_value = re.fullmatch(r"[a-z_]\w*(\.[a-z_]\w*)*", key, re.IGNORECASE) and not key.startswith(
        "hydra."
    )
    return bool(names_a_value) and key not in _GROUPS and not isinstance(override.value(), dict)


def _unknown(key: str, values: dict[str, Any]) -> InputError:
    known = {name for name, _ in flat_items(values)} | set(_GROUPS)
    nested = [name for name in sorted(known) if name.endswith(f".{key}")]
    hint = f"Did you mean {nested[0]}?" if nested else suggestion(key, known)
    if key.startswith(("model.", "tags.")):
        hint = f"To add it, write +{key}=... {hint if hint.startswith('Did') else ''}"
    return InputError(f"{key} is not a setting. {hint}")


def settings_of(config: DictConfig) -> tuple[Settings, dict[str, str]]:
    """The settings, and the model's arguments that refer to others, as written."""
    with config_errors():
        values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    if "experiment" in values:
        raise InputError("a preset's first line must be: # @package _global_")
    settings = parse_settings(values)
    unresolved = flat_items(OmegaConf.to_container(config.model))
    return settings, {name: str(value) for name, value in unresolved if "${" in str(value)}


@contextmanager
def config_errors() -> Iterator[None]:
    try:
        yield
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} is needed: add {error.full_key}=... to the command") from error
    except (HydraException, OmegaConfBaseException, YAMLError, ValueError) as error:
        cause = f": {str(error.__cause__).splitlines()[0]}" if error.__cause__ else ""
        raise InputError(" ".join(str(error).split("\n\n")[0].split()) + cause) from error
