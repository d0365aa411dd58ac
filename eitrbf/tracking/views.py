"""How the UI first shows the runs. All of this is internal to MLflow's UI; without it, the links still open."""

import json
from dataclasses import dataclass
from typing import Any

from eitrbf.experiment.record import NO_PRESET
from eitrbf.report.labels import varying, what_is_scored
from eitrbf.tracking.advice import store_errors
from eitrbf.tracking.experiments import own_experiment
from eitrbf.tracking.reading import KEY_TAG, PRESET_TAG, search
from eitrbf.tracking.store import Store
from eitrbf.tracking.writing import BY_NOISE

ALL_RUNS = "eitrbf"  # The key of the saved view that holds them all.
_VIEW_TAG = "mlflow.sharedViewState."
# Widths in pixels. The name, the main score and the first parameters fit a laptop's screen.
_NAME_WIDTH = 460
_METRICS = {"test/mse": 115, "all/dice": 100, "total/score": 115}
_PARAMETERS = {"reg": 95, "k": 70, "lam": 80, "seed": 70}
_LATER_METRICS = {"validation/mse": 140, "test/ssim": 110, "triple/mse": 115, "time/fit": 100}
_LATER_PARAMETERS = {"model": 130, "data": 100, "width": 90, "noise": 80}


@dataclass(frozen=True)
class Views:
    experiment: str
    state: dict[str, Any]  # Columns, groups and charts, as the UI keeps them in the browser.
    presets: list[str]

    def link(self, base: str) -> str:
        return f"{base.rstrip('/')}/#/experiments/{self.experiment}/runs?workflowType=machine_learning"


def save_views(store: Store) -> Views:
    """Puts a view of all runs, and one of each preset's, in the UI's menu of saved views."""
    runs = [run.data for run in search(store) if KEY_TAG in run.data.tags]
    logged = {name for run in runs for name in run.metrics}
    state = _columns(logged) | _groups([run.params for run in runs if "data" in run.params]) | _first_charts()
    tags = {tag for run in runs for tag in run.tags if tag.startswith(PRESET_TAG)}
    presets = sorted(tag.removeprefix(PRESET_TAG) for tag in tags)
    views = {ALL_RUNS: ("All runs", state)}
    for name in presets:
        title = "Runs without a preset" if name == NO_PRESET else f"experiment={name}"
        views[f"{ALL_RUNS}-{name}"] = title, state | {"searchFilter": f"tags.`{PRESET_TAG}{name}` LIKE '%'"}
    experiment = own_experiment(store)
    with store_errors(store.place):
        saved = store.client.get_experiment(experiment)
        for place, (key, (title, view)) in enumerate(views.items()):
            # The menu lists the newest first.
            text = json.dumps(
                {"name": title, "createdAt": saved.creation_time - place, "state": json.dumps(view)}
            )
            if saved.tags.get(_VIEW_TAG + key) != text:
                store.client.set_experiment_tag(experiment, _VIEW_TAG + key, text)
    return Views(experiment, state, presets)


def _columns(logged: set[str]) -> dict[str, Any]:
    selected = []
    widths = {"attributes.`Run Name`": _NAME_WIDTH}
    for metrics, parameters in ((_METRICS, _PARAMETERS), (_LATER_METRICS, _LATER_PARAMETERS)):
        for name, width in metrics.items():
            if name in logged:
                selected.append(f"metrics.`{name}`")
                widths[selected[-1]] = width
        for name, width in parameters.items():
            selected.append(f"params.`{name}`")
            widths[selected[-1]] = width
    order = {"orderByKey": "attributes.start_time", "orderByAsc": False}
    return {"selectedColumns": selected, "columnOrder": list(widths), "columnWidths": widths, **order}


def _groups(all_parameters: list[dict[str, str]]) -> dict[str, Any]:
    """Sorting then stays within the runs that were scored on the same data and noise."""
    tests = [what_is_scored(parameters) for parameters in all_parameters]
    if all(test == tests[0] for test in tests):
        return {"groupBy": None}
    keys = [{"mode": "param", "groupByData": name} for name in varying(tests)]
    return {"groupBy": {"aggregateFunction": "min", "groupByKeys": keys}, "useGroupedValuesInCharts": False}


def _first_charts() -> dict[str, Any]:
    """Error against noise, and the runs' pictures side by side, above the charts that the UI adds itself."""
    curve = f"test{BY_NOISE}/mse"
    charts = {
        "Error against noise": {
            "type": "LINE",
            "metricKey": curve,
            "selectedMetricKeys": [curve],
            "scaleType": "log",
        }
        | {"xAxisKey": "step", "xAxisScaleType": "linear", "lineSmoothness": 0, "runsCountToCompare": 30},
        "Pictures": {
            "type": "IMAGE",
            "imageKeys": ["test", "triple"],
            "showRunParams": False,
            "step": 0,
            "runsCountToCompare": 10,
        },
    }
    shared = {"deleted": False, "isGenerated": False}
    layout = {"display": True, "isReordered": True, "columns": 1, "cardHeight": 480}
    return {
        "compareRunSections": [{"uuid": name, "name": name, **layout, **shared} for name in charts],
        "compareRunCharts": [
            {"uuid": f"{name} chart", "metricSectionId": name, **chart, **shared}
            for name, chart in charts.items()
        ],
        "isAccordionReordered": True,
    }
