"""`eitrbf export`"""

import argparse
from pathlib import Path

from eitrbf.errors import InputError
from eitrbf.files import check_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--runs-dir", type=Path, default=Path("runs"), metavar="DIR", help="default: runs")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where to write")
    parser.add_argument("--experiment", metavar="NAME", help="only the runs of this preset")
    parser.add_argument(
        "--filter", default="", metavar="QUERY", help="an MLflow filter, such as \"params.reg = 'lasso'\""
    )


def main(args: argparse.Namespace) -> int:
    export(args.runs_dir, args.out, args.experiment, args.filter)
    return 0


def export(runs_dir: Path, out: Path, experiment: str | None = None, conditions: str = "") -> None:
    from eitrbf.report.export import write_report
    from eitrbf.tracking.reading import read_artifact, read_records
    from eitrbf.tracking.store import open_store
    from eitrbf.validation import suggestion

    check_folder(out, "the export's folder")
    store = open_store(runs_dir.absolute(), create=False)
    records = read_records(store, conditions)
    if experiment and records:
        presets = {name for record in records for name in record.presets}
        if experiment not in presets:
            raise InputError(
                f"no run belongs to the experiment {experiment}. {suggestion(experiment, presets)}"
            )
        records = [record for record in records if experiment in record.presets]
    finished = sum(record.error is None for record in records)
    if not finished:
        matching = f" that matches {conditions}" if conditions else ""
        raise InputError(f"{store.place} holds no finished run{matching}")
    out = out.expanduser()
    write_report(records, lambda run_id, name: read_artifact(store, run_id, name), out, experiment)
    print(f"Exported {finished} runs. Open {out / 'report.html'}")
