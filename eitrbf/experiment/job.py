"""One run to be made: the settings that have an effect, and the key by which a repeat is known."""

import re
import time
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eitrbf.cache import Cache
from eitrbf.datasets import kind_module
from eitrbf.datasets.settings import DataPlan, DataSettings, MeasuredData, SensorKeys
from eitrbf.errors import InputError
from eitrbf.experiment.settings import SCORED_IN_TRAINING, Settings
from eitrbf.files import user_path
from eitrbf.fingerprint import FITTING, READING, code_fingerprint, digest, file_digest
from eitrbf.models.paper import NetworkKeys
from eitrbf.sources import flat_items, locate, source_fingerprint, targets_of
from eitrbf.validation import checked_fields

if TYPE_CHECKING:
    from eitrbf.experiment.evaluate import Result
    from eitrbf.models.method import Method

_SMALL_TRAINING_SET = 500_000  # Numbers in its frames and images.


@dataclass(frozen=True)
class Job:
    settings: Settings
    plan: DataPlan
    model: dict[str, Any]  # `_target_` and the arguments in effect
    method: Method | None  # The unfitted model, if it is built in.
    in_effect: dict[str, Any]  # Flat, by the names used on the command line.
    targets: list[str]  # Each `_target_` of the model and of the data.
    # Changes with any source that shapes the result. That of the readers, if it does, follows a "+".
    code: str
    key: str

    @property
    def runs_dir(self) -> Path:
        return user_path(self.settings.runs_dir).absolute()

    @property
    def keys_used(self) -> set[str]:
        """The main keys that reach the model."""
        arguments = dict(flat_items(self.model))
        written = [
            text for name, text in self.settings.references.items() if name in arguments or not self.method
        ]
        return set(re.findall(r"\$\{(\w+)", " ".join(written))) | ({"noise"} & set(self.in_effect))

    def run(self, model: Any) -> Result:
        from eitrbf.experiment.evaluate import evaluate
        from eitrbf.threads import one_blas_thread

        data = self.settings.data
        start = time.perf_counter()
        dataset = kind_module(data.kind).load(data, self.settings, Cache(self.runs_dir / "cache"))
        seconds = time.perf_counter() - start
        # On small matrices, threads mostly wait for each other, above all while the last run is being logged.
        is_small = self.plan.train * (self.plan.values + self.plan.outputs) < _SMALL_TRAINING_SET
        with one_blas_thread() if is_small else nullcontext():
            result = evaluate(model, dataset)
        return replace(result, facts={"time/data": seconds, **result.facts})


def plan_job(settings: Settings, known: DataPlan | None = None) -> Job:
    """`known` is the plan of a data set that the settings alone do not describe."""
    data = settings.data
    plan, files = (known, None) if known else plan_data(data)
    plan = replace(plan, test_noise=plan.test_noise or settings.test_noise)
    try:
        model, method = _model_in_effect(settings.model, settings, plan)
    except InputError as error:
        raise type(error)(f"model={settings.model_name} cannot run on data={data.label}: {error}") from error

    in_effect: dict[str, Any] = {"model": settings.model_name}
    for name, value in flat_items(model):
        # What follows the seed is kept as written, so that runs over seeds can be pooled.
        written = settings.references.get(name, "")
        if written != "${seed}":
            key = name if name in NetworkKeys.model_fields else f"model.{name}"
            in_effect[key] = written if "${seed}" in written else value
    if method and method.input_files():
        in_effect["model.files"] = digest(list(map(file_digest, method.input_files())))
    if getattr(method or locate(model["_target_"]), "takes_training_noise", True):
        in_effect["noise"] = settings.noise
    if not isinstance(data, MeasuredData):
        in_effect["test_noise"] = sorted(plan.test_noise)
    obeyed = {"noise_kind", "normalize", "seed"}
    if _subset_has_effect(settings, plan):
        obeyed.add("subset")
    in_effect |= settings.model_dump(include=obeyed - set(data.ignored)) | _about_data(data, files)

    targets = targets_of({"model": model, "data": data.in_effect})
    code = digest([code_fingerprint(FITTING), source_fingerprint(targets)])
    if files or "model.files" in in_effect:
        code += f"+{code_fingerprint(READING)}"
    # Files count by their contents, wherever they lie.
    paths = [f"data.{name}" for name in ("path", *(data.files if isinstance(data, SensorKeys) else ()))]
    key = digest([in_effect | dict.fromkeys(paths), model, code])
    return Job(settings, plan, model, method, in_effect, targets, code, key)


def _subset_has_effect(settings: Settings, plan: DataPlan) -> bool:
    if not settings.subset:
        return False
    cuts_a_test = any(settings.subset < size for size in plan.tests.values())
    changes_train = min(plan.train, settings.subset) != min(plan.train, SCORED_IN_TRAINING)
    return cuts_a_test or (settings.data.kind == "simulated" and changes_train)


def idle_keys(keys: Iterable[str], jobs: Sequence[Job]) -> list[str]:
    """Those of the models' main keys that none of the jobs takes notice of."""
    used = set().union(*(job.keys_used for job in jobs))
    return [key for key in keys if key in (*NetworkKeys.model_fields, "noise") and key not in used]


def plan_data(data: DataSettings) -> tuple[DataPlan, str | None]:
    """With a hash of the input files, if there are any. Those are read once, however many jobs there are."""
    stamps = tuple((path, path.stat().st_mtime_ns, path.stat().st_size) for path in data.input_files())
    return _plan_data(data, stamps)


@cache
def _plan_data(data: DataSettings, stamps: tuple[tuple[Path, int, int], ...]) -> tuple[DataPlan, str | None]:
    # The name of a measured file says which case it is.
    files = [("" if isinstance(data, SensorKeys) else path.name, file_digest(path)) for path, _, _ in stamps]
    return kind_module(data.kind).plan(data), digest(files) if files else None


def _about_data(data: DataSettings, files: str | None) -> dict[str, Any]:
    values = dict(flat_items(data.in_effect))
    if files:
        values["files"] = files
    # After an edit they are other phantoms, which no table may mix.
    if targets := targets_of(data.in_effect):
        values["phantoms.code"] = digest(source_fingerprint(targets))
    return {"data": data.label} | {f"data.{name}": value for name, value in values.items()}


def _model_in_effect(
    model: dict[str, Any], settings: Settings, plan: DataPlan, prefix: str = "model."
) -> tuple[dict[str, Any], Method | None]:
    """A built-in method checks its arguments and the data, and fills in its defaults. Others are taken as written."""
    from eitrbf.models.method import is_built_in, require_simulator

    target = model.get("_target_")
    if not isinstance(target, str):
        raise InputError("a model's YAML file needs _target_, the dotted path of its class")
    kind = locate(target)
    if not is_built_in(kind):
        if getattr(kind, "needs_simulator", False):
            require_simulator(settings.data)
        return model, None
    arguments = checked_fields(
        kind, {name: value for name, value in model.items() if name != "_target_"}, prefix
    )
    inner = {
        name: _model_in_effect(value, settings, plan, f"{prefix}{name}.")
        for name, value in arguments.items()
        if isinstance(value, dict)
    }
    method = kind(**arguments | {name: built for name, (_, built) in inner.items()})
    method.check(settings.data, plan)
    in_effect = method.in_effect(plan.train, settings.data.is_paper and settings.normalize)
    return {"_target_": target} | in_effect | {name: values for name, (values, _) in inner.items()}, method
