"""`eitrbf dataset`"""

import argparse

from eitrbf.files import check_folder, user_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "overrides", nargs="*", metavar="key=value", help="as for `run`, such as data=thorax seed=1"
    )
    parser.add_argument("--out", type=user_path, required=True, metavar="FILE", help="ending in .npz or .mat")
    parser.add_argument("-cd", "--config-dir", type=user_path, help="a folder with your own data/")


def main(args: argparse.Namespace) -> int:
    from eitrbf.cli.functions import simulate
    from eitrbf.datasets.export import check_ending, write_dataset

    check_ending(args.out)
    check_folder(args.out.parent, "--out")
    write_dataset(simulate(*args.overrides, config_dir=args.config_dir), args.out)
    print(f"Wrote {args.out}")
    return 0
