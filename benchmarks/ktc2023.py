"""Write the simulated hold-out of docs/ktc2023.md, in the layout of the challenge's evaluation set."""

import argparse
from pathlib import Path

from eitrbf.data.ktc2023.holdout import write_holdout
from eitrbf.data.ktc2023.layout import LEVELS

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--targets", type=int, default=6, help="for each level")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    write_holdout(arguments.folder, LEVELS, arguments.targets, arguments.seed)
