"""results.csv: one row for each finished run, split and test noise."""

from collections.abc import Sequence

import pandas as pd

from eitrbf.experiment.record import Record, setting_text
from eitrbf.report.formats import inert

_FIRST = ["run_id", "model", "data", "reg", "width", "k", "lam", "noise", "seed", "split", "test_noise"]
_FIRST += ["r2", "mse", "mse_std", "mae", "mae_std"]


def results_csv(records: Sequence[Record]) -> str:
    finished = [record for record in records if record.error is None]
    # As objects, so that k stays a whole number beside the empty cells of runs that have none.
    runs = pd.DataFrame([_about(record) for record in finished], dtype=object)
    scores = pd.DataFrame([{"run_id": record.run_id, **row} for record in finished for row in record.scores])
    frame = scores.merge(runs, on="run_id") if len(scores) else scores
    frame = frame.reindex(columns=[*_FIRST, *(name for name in frame if name not in _FIRST)])
    return frame.assign(split=frame["split"].map(inert)).to_csv(index=False)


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
    return {
        name: inert(setting_text(value) if isinstance(value, list) else value)
        for name, value in about.items()
    }
