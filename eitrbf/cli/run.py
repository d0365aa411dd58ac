"""`eitrbf run`"""

import argparse
import shlex
import signal
import sys
from functools import partial
from pathlib import Path

from eitrbf.defaults import CONF
from eitrbf.errors import InputError
from eitrbf.files import check_folder

_EXAMPLES = """\
examples:
  eitrbf run data=smoke                          a first try, in seconds
  eitrbf run -m reg=none,tikhonov,lasso,enet     the paper's four networks
  eitrbf run experiment=study                    the whole paper, and its report
  eitrbf run -m model=rbf,noser seed=0,1,2 hydra/launcher=joblib

settings (--cfg job prints them all):
  reg         none, tikhonov, lasso, enet, augment
  width, b    fixed or variable; the fixed width
  k, lam      number of centres; the penalty's weight, or auto
  noise       on the training frames: 0.04 is 4%
  test_noise  a list, such as [0,0.05]
  seed, runs_dir, force
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    groups = "".join(
        f"  {group:<12}{', '.join(sorted(path.stem for path in CONF.glob(f'{group}/*.yaml')))}\n"
        for group in ("model", "data", "experiment")
    )
    parser.epilog = _EXAMPLES + groups
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="a setting; key=a,b sweeps it")
    parser.add_argument(
        "-m", "--multirun", action="store_true", help="as in Hydra; a sweep also works without it"
    )
    parser.add_argument(
        "-cd", "--config-dir", type=Path, help="a folder with your own model/, data/ or experiment/"
    )
    parser.add_argument("-c", "--cfg", choices=["job", "hydra", "all"], help="print the config and stop")


def main(args: argparse.Namespace) -> int:
    from omegaconf import OmegaConf

    from eitrbf.cli.config import Composer
    from eitrbf.cli.overrides import axes
    from eitrbf.cli.sweep import plan_sweep
    from eitrbf.sources import make_importable

    composer = Composer(args.config_dir)
    first = [values[0] for values in axes(args.overrides).values()]
    if args.cfg:
        job_config = composer.compose(first)[0]
        master = composer.whole(first)
        print(OmegaConf.to_yaml({"job": job_config, "hydra": master.hydra, "all": master}[args.cfg]), end="")
        return 0
    make_importable(composer.import_folders)
    first = composer.applicable(first)
    report = composer.settings(first).report  # A preset that includes others names it itself.
    master = composer.whole(first)
    if master.hydra.job.chdir or any(
        word.lstrip("+").startswith(("hydra/sweeper", "hydra.sweeper")) for word in first
    ):
        raise InputError(
            "Hydra's sweepers and hydra.job.chdir are not supported: sweep with commas, range() or a preset"
        )
    prefix = ["eitrbf", "run", "-m", *(["--config-dir", str(args.config_dir)] if args.config_dir else [])]
    runs_here = master.hydra.runtime.choices["hydra/launcher"] != "submitit_slurm"
    sweep = plan_sweep(composer, args.overrides, prefix, runs_here=runs_here)

    if sweep.unused:
        print(
            f"note: {', '.join(sweep.unused)} has no effect on these models, so it is left out.",
            file=sys.stderr,
        )
    check_folder(sweep.entries[0].job.runs_dir, "runs_dir")
    if report:
        check_folder(Path(report), "report")

    from eitrbf.cli.export import export
    from eitrbf.cli.launch import launch
    from eitrbf.report.summary import sweep_summary
    from eitrbf.tracking.reading import read_artifact
    from eitrbf.tracking.store import open_store

    # As Ctrl-C does, so that a launcher stops its workers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    runs_dir = sweep.entries[0].job.runs_dir
    master.runs_dir = str(runs_dir)
    records = launch(sweep, composer, master)
    print(sweep_summary(records, partial(read_artifact, open_store(runs_dir, create=True))), end="\n\n")
    failed = [record for record in records if record.error]
    if report and len(failed) < len(records):
        export(runs_dir, Path(report))
    folder = [] if runs_dir == Path("runs").absolute() else ["--runs-dir", str(runs_dir)]
    print(f"Browse the runs with:  {shlex.join([*_program(), 'ui', *folder])}")
    if failed:
        print(
            f"error: {len(failed)} of {len(records)} runs failed. The same command tries them again.",
            file=sys.stderr,
        )
    return int(bool(failed))


def _program() -> list[str]:
    """A command that works in the user's shell, where our environment need not be active."""
    script = Path(sys.executable).with_name("eitrbf")
    if not script.exists():
        return [sys.executable, "-m", "eitrbf"]
    return [str(script.relative_to(Path.cwd()) if script.is_relative_to(Path.cwd()) else script)]
