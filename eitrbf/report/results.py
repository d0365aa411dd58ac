"""Results as tables: a row for each finished run, split and test noise, or for each phantom of those."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from eitrbf.experiment.record import Record, setting_text
from eitrbf.report.formats import inert

_FIRST = ["run_id", "model", "data", "reg", "width", "k", "lam", "noise", "seed", "split", "test_noise"]
_FIRST += ["r2", "mse", "mse_std", "mae", "mae_std"]
_BESIDE_PHANTOMS = ["run_id", "name", "model", "data", "reg", "seed"]


def results_frame(records: Sequence[Record]) -> pd.DataFrame:
    finished = [record for record in records if record.error is None]
    # As objects, so that k stays a whole number beside the empty cells of runs that have none.
    runs = pd.DataFrame([_about(record) for record in finished], dtype=object)
    scores = pd.DataFrame([{"run_id": record.run_id, **row} for record in finished for row in record.scores])
    frame = scores.merge(runs, on="run_id") if len(scores) else scores
    return frame.reindex(columns=[*_FIRST, *(name for name in frame if name not in _FIRST)])


def results_csv(records: Sequence[Record]) -> str:
    frame = results_frame(records)
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = pd.Series(list(map(inert, frame[name])), dtype=object)
    return frame.to_csv(index=False)


def phantom_frame(record: Record, arrays: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """From the arrays of its `scores.npz`. Phantoms, and measured cases, count from 1."""
    by_split: dict[str, dict[str, np.ndarray]] = {}
    for name in arrays:
        split, _, metric = name.rpartition(".")
        if split:
            by_split.setdefault(split, {})[metric] = arrays[name]
    whole = _about(record)
    about = {name: whole.get(name) for name in _BESIDE_PHANTOMS}
    levels = arrays["levels"] if "test_noise" in record.settings else np.array([np.nan])
    frames = []
    for split, metrics in by_split.items():
        places, phantoms = np.indices(next(iter(metrics.values())).shape).reshape(2, -1)
        where = {"split": split, "test_noise": levels[places], "phantom": phantoms + 1}
        frames.append(pd.DataFrame(about | where | {name: each.ravel() for name, each in metrics.items()}))
    return pd.concat(frames) if frames else pd.DataFrame()


def _about(record: Record) -> dict[str, object]:
    about = {
        "run_id": record.run_id,
        "name": record.name,
        "converged": record.converged,
        "lam_auto": False,
        **record.facts,
    }
    about |= {name: value for name, value in record.settings.items() if name != "test_noise"}
    if about.get("lam") == "auto":  # The column stays numeric.
        about |= {"lam": record.facts.get("fit/lam"), "lam_auto": True}
    about |= {"code": record.code, "experiments": " ".join(sorted(record.presets))}
    about |= {f"tags.{name}": value for name, value in record.tags.items()}
    return {name: setting_text(value) if isinstance(value, list) else value for name, value in about.items()}
