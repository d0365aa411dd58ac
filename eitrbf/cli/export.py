"""`eitrbf export`"""

import argparse
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from eitrbf.errors import InputError
from eitrbf.files import check_folder, user_path

if TYPE_CHECKING:
    from eitrbf.report.choices import Choices


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--runs-dir", type=user_path, default=Path("runs"), metavar="DIR", help="default: runs"
    )
    parser.add_argument("--out", type=user_path, required=True, metavar="DIR", help="where to write")
    parser.add_argument("--experiment", metavar="NAME", help="only the runs of this preset")
    parser.add_argument(
        "--filter", default="", metavar="QUERY", help="an MLflow filter, such as \"params.reg = 'lasso'\""
    )
    parser.add_argument(
        "--methods",
        nargs="+",
        action="extend",
        default=[],
        metavar="WHICH[:NAME]",
        help='only these, in this order and under these names, as in: mine:Proposed "rbf-lasso k=300:RBF" noser',
    )
    parser.add_argument(
        "--metrics",
        type=lambda text: _items(text.lower()),
        default=[],
        metavar="A,B",
        help="such as mse,ssim,psnr; the first one ranks",
    )
    parser.add_argument("--against", metavar="WHICH", help="the method to test against; default: the best")
    parser.add_argument("--split", default="test", metavar="NAME", help="rank on this one, such as triple")
    parser.add_argument(
        "--phantoms",
        type=_items,
        default=[],
        metavar="A,B",
        help="draw these: numbers from 1, or measured cases",
    )
    parser.add_argument(
        "--worst", type=int, metavar="N", help="draw the worst of --against, or of the first method"
    )
    parser.add_argument(
        "--picture-noise", type=float, metavar="P", help="draw them at this test noise; 0.04 is 4%%"
    )


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


def main(args: argparse.Namespace) -> int:
    from eitrbf.report.choices import Choices

    choices = Choices(**{each.name: getattr(args, each.name) for each in fields(Choices)})
    export(args.runs_dir, args.out, args.experiment, args.filter, choices)
    return 0


def export(
    runs_dir: Path,
    out: Path,
    experiment: str | None = None,
    conditions: str = "",
    choices: Choices | None = None,
) -> None:
    from eitrbf.report.export import write_report
    from eitrbf.tracking.reading import read_artifact, read_records
    from eitrbf.tracking.store import open_store
    from eitrbf.validation import suggestion

    check_folder(out, "the export's folder")
    store = open_store(runs_dir, create=False)
    records = read_records(store, conditions)
    if experiment and records:
        presets = {name for record in records for name in record.presets}
        if experiment not in presets:
            raise InputError(
                f"no run belongs to the experiment {experiment}. {suggestion(experiment, presets)}"
            )
        records = [record for record in records if experiment in record.presets]
    if all(record.error for record in records):
        matching = f" that matches {conditions}" if conditions else ""
        raise InputError(f"{store.place} holds no finished run{matching}")
    finished = write_report(records, partial(read_artifact, store), out, experiment, choices)
    print(f"Exported {finished} runs. Open {out / 'report.html'}")
