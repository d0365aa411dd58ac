"""Carries the task to a method that stands inside scikit-learn's pipelines and searches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin
from sklearn.pipeline import Pipeline

from eitrbf.errors import InputError
from eitrbf.instruments.instrument import Instrument, Whitening
from eitrbf.models.own import takes
from eitrbf.models.task import Task

_UNCHANGED = "the last step uses the physics of the frames, so no step may change them before it"


class TaskPipeline(Pipeline):
    """The noisy frames that its last step makes pass through the steps before, as real ones will."""

    def fit(self, X: Any, y: Any, task: Task) -> Self:
        if len(self) > 1:
            head = self[:-1]
            X = head.fit_transform(X, y)
            self.steps[:-1] = head.steps
            instrument = _Transformed(inner=task.instrument, transform=head.transform)
            task = replace(task, instrument=instrument, is_paper=False)
        last = self.steps[-1][1]  # A search may have put another model here.
        taker = task_taker(last)
        if taker is not None:
            taker.fit(X, y, task=task)
        else:
            last.fit(X, y)
        return self


@dataclass(frozen=True, eq=False, kw_only=True)
class _Transformed(Instrument):
    inner: Instrument
    transform: Callable[[np.ndarray], np.ndarray]

    def measure(self, *arguments: Any, **named: Any) -> np.ndarray:
        return np.asarray(self.transform(self.inner.measure(*arguments, **named)))

    def whitening(self, *_: Any) -> Whitening:
        raise InputError(_UNCHANGED)


def task_taker(model: Any) -> Any:
    """What to call `fit(X, Y, task=task)` on so that `model` is fitted, or None if no part takes a task."""
    if takes(model, "fit", "task"):
        return model
    parts = [part for part in _parts(model) if takes(part, "fit", "task")]
    if not parts:
        return None
    if isinstance(model, Pipeline) and len(model) > 1 and getattr(model.steps[-1][1], "uses_physics", False):
        raise InputError(_UNCHANGED)
    if isinstance(model, Pipeline) and task_taker(model.steps[-1][1]) is not None:
        return TaskPipeline(model.steps)  # They share the list of steps.
    if _is_search(model):
        inner = model.estimator
        taker = TaskPipeline(inner.steps) if isinstance(inner, Pipeline) else task_taker(inner)
        if taker is not None:
            return model.set_params(estimator=taker)
    if any(getattr(part, "uses_task", True) for part in parts):
        raise InputError(
            f"the {type(parts[0]).__name__} inside {type(model).__name__} needs to know the noise, which only "
            "a Pipeline or a search can pass on. Write a class whose fit(X, y, task) hands it the task"
        )
    return None


def innermost(model: Any) -> Any:
    """The fitted estimator that makes the images, inside any pipelines and searches."""
    if isinstance(model, Pipeline):
        return innermost(model.steps[-1][1])
    return innermost(model.best_estimator_) if _is_search(model) else model


def _is_search(model: Any) -> bool:
    """GridSearchCV and its like, whose common class is private."""
    return isinstance(model, MetaEstimatorMixin) and hasattr(model, "refit") and hasattr(model, "estimator")


def _parts(model: Any) -> Iterator[Any]:
    """The estimators among a model's parameters, also those that a search has yet to try."""
    waiting = list(model.get_params().values()) if hasattr(model, "get_params") else []
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list | tuple):
            waiting += value.values() if isinstance(value, dict) else value
        elif hasattr(value, "fit"):
            yield value
