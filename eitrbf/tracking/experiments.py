"""Which of a store's experiments this user reads, and which one new runs go to."""

import os
from collections.abc import Iterator

from mlflow.entities import Experiment
from mlflow.exceptions import MlflowException

from eitrbf.errors import InputError, StoreError
from eitrbf.tracking.advice import is_refusal, store_errors
from eitrbf.tracking.layout import ARTIFACTS, EXPERIMENT_TAG
from eitrbf.tracking.store import Store

# The values of our tag. An experiment that was asked for by name gets no runs unless it is asked for again.
_USUAL = "true"
_NAMED = "named"
_MOST_NAMES = 100


def experiments_to_read(store: Store) -> list[str]:
    """The one that the user names, or else all of ours that the user may see."""
    if store.experiment_name is None:
        return [experiment.experiment_id for experiment in _ours(store)]
    experiment = _by_name(store, store.experiment_name)
    if experiment is None:
        raise InputError(
            f"MLFLOW_EXPERIMENT_NAME is {store.experiment_name}, but you can see no such experiment in {store.place}"
        )
    return [experiment.experiment_id]


def own_experiment(store: Store) -> str:
    """One that this user has just been seen to write to. It is made if there is none."""
    with store_errors(store.place):
        if store.experiment_name is not None:
            return _named(store, store.experiment_name)
        for name in _free_names():
            # Each time anew, since another process may have been first to make it.
            for experiment in _ours(store):
                if experiment.tags[EXPERIMENT_TAG] == _USUAL and _may_write(store, experiment):
                    return experiment.experiment_id
            if created := _create(store, name, _USUAL):
                return created
    raise StoreError(f"{store.place} has no free name for your experiment. Set MLFLOW_EXPERIMENT_NAME")


def _named(store: Store, name: str) -> str:
    if _by_name(store, name) is None:
        _create(store, name, _NAMED)
    experiment = _by_name(store, name)
    if experiment is None or not _may_write(store, experiment):
        raise StoreError(
            f"you may not write to the experiment {name} in {store.place}: it is another user's, or was deleted. "
            "Ask for permission to edit it, or set MLFLOW_EXPERIMENT_NAME to another name"
        )
    return experiment.experiment_id


def _ours(store: Store) -> list[Experiment]:
    return store.client.search_experiments(
        filter_string=f"tags.{EXPERIMENT_TAG} LIKE '%'", order_by=["creation_time"]
    )


def _by_name(store: Store, name: str) -> Experiment | None:
    """None also if it is deleted, or hidden from this user."""
    try:
        experiment = store.client.get_experiment_by_name(name)
    except MlflowException as error:
        if is_refusal(error):
            return None
        raise
    return experiment if experiment and experiment.lifecycle_stage == "active" else None


def _may_write(store: Store, experiment: Experiment) -> bool:
    """Tried, by setting our tag."""
    value = experiment.tags.get(EXPERIMENT_TAG, _NAMED)
    try:
        store.client.set_experiment_tag(experiment.experiment_id, EXPERIMENT_TAG, value)
    except MlflowException as error:
        if is_refusal(error):
            return False
        raise
    return True


def _create(store: Store, name: str, tag: str) -> str | None:
    """None if the name is taken, as it also is by an experiment that is deleted or hidden."""
    location = None if store.is_server else (store.runs_dir / ARTIFACTS).as_uri()
    try:
        return store.client.create_experiment(name, location, {EXPERIMENT_TAG: tag})
    except MlflowException as error:
        if error.error_code == "RESOURCE_ALREADY_EXISTS":
            return None
        raise


def _free_names() -> Iterator[str]:
    yield "eitrbf"
    user = os.environ.get("MLFLOW_TRACKING_USERNAME")
    if user:
        yield f"eitrbf-{user}"
    yield from (f"eitrbf-{number}" for number in range(2, _MOST_NAMES))
