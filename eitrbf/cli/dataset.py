"""`eitrbf dataset`, and the same from Python."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from eitrbf.errors import InputError
from eitrbf.files import check_folder

if TYPE_CHECKING:
    from eitrbf.data.dataset import Dataset
    from eitrbf.experiment.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "overrides", nargs="*", metavar="key=value", help="as for `run`, such as data=thorax seed=1"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="ending in .npz or .mat")
    parser.add_argument("-cd", "--config-dir", type=Path, help="a folder with your own data/")


def main(args: argparse.Namespace) -> int:
    from eitrbf.data.export import check_ending, write_dataset

    check_ending(args.out)
    check_folder(args.out.parent, "--out")
    settings = _settings(args.overrides, args.config_dir)
    write_dataset(_simulate(settings), args.out, settings.noise, settings.test_noise)
    print(f"Wrote {args.out}")
    return 0


def simulate(*overrides: str, config_dir: str | Path | None = None) -> "Dataset":
    """The data set of a run with these overrides, such as simulate("data=smoke", "seed=1"), in memory."""
    if not all(isinstance(word, str) for word in overrides):
        raise InputError('each setting is a string of its own, as in simulate("data=smoke", "seed=1")')
    return _simulate(_settings(list(overrides), Path(config_dir) if config_dir else None))


def _settings(words: list[str], config_dir: Path | None) -> "Settings":
    from eitrbf.cli.config import Composer, settings_of
    from eitrbf.cli.overrides import axes, combinations

    overrides, *others = combinations(axes(words))
    if others:
        raise InputError("one data set is made at a time, so give each setting one value")
    return settings_of(Composer(config_dir).compose(overrides)[0])[0]


def _simulate(settings: "Settings") -> "Dataset":
    from eitrbf.data.cache import Cache
    from eitrbf.data.dataset import load_dataset
    from eitrbf.data.noise import Instrument
    from eitrbf.data.settings import SimulatedData
    from eitrbf.resources import require_memory

    data = settings.data
    if not isinstance(data, SimulatedData):
        raise InputError(f"data={data.name} is measured, not simulated")
    phantoms = sum(data.sizes.values())
    require_memory(2 * phantoms * data.bytes_per_phantom, f"a data set of {phantoms:,} phantoms")
    return load_dataset(data, settings.seed, Instrument(settings.noise_kind, settings.normalize), Cache())
