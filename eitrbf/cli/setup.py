"""`eitrbf setup`"""

import argparse
from pathlib import Path

from eitrbf.errors import InputError
from eitrbf.files import check_folder, replacing, user_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "overrides",
        nargs="*",
        metavar="key=value",
        help="as for `run`, such as data.outline=outline.csv (data=tank)",
    )
    for key in ("outline", "electrodes", "protocol"):
        parser.add_argument(f"--{key}", metavar="FILE", help=f"the same as data.{key}=FILE")
    parser.add_argument(
        "--out", type=user_path, default=Path("setup.png"), metavar="FILE", help="(setup.png)"
    )
    parser.add_argument("-cd", "--config-dir", type=user_path, help="a folder with your own data/")


def main(args: argparse.Namespace) -> int:
    from eitrbf.cli.choice import one_run
    from eitrbf.datasets.settings import SENSOR_KEYS, SensorKeys
    from eitrbf.datasets.setups import drawn_setup
    from eitrbf.experiment.job import plan_data
    from eitrbf.report.setup import save_setup, setup_text

    if args.out.suffix.lower() != ".png":
        raise InputError(f"{args.out} must end in .png")
    check_folder(args.out.parent, "--out")
    if others := [word for word in args.overrides if not word.lstrip("+").startswith("data")]:
        raise InputError(f"{others[0]} has no effect on a set-up, so leave it out")
    files = [f"data.{key}={getattr(args, key)}" for key in SENSOR_KEYS if getattr(args, key)]
    data = one_run(["data=tank", *args.overrides, *files], args.config_dir).data
    if not isinstance(data, SensorKeys):
        raise InputError(f"data={data.label} has no set-up that settings can change")
    plan_data(data)  # Refuses what a run would.
    body, protocol = drawn_setup(data)
    with replacing(args.out) as file:
        save_setup(body, protocol, file)
    print(f"{setup_text(body, protocol)}\nWrote {args.out}")
    return 0
