"""`eitrbf run`"""

import argparse
import shlex
import signal
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from eitrbf.defaults import CONF
from eitrbf.errors import InputError
from eitrbf.files import check_folder, user_path

if TYPE_CHECKING:
    from eitrbf.tracking.clerk import Clerk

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
        "-cd", "--config-dir", type=user_path, help="a folder with your own model/, data/ or experiment/"
    )
    parser.add_argument("-c", "--cfg", choices=["job", "hydra", "all"], help="print the config and stop")


def main(args: argparse.Namespace) -> int:
    if args.cfg:
        _print_config(args)
        return 0
    from eitrbf.tracking.clerk import Clerk

    with Clerk(own_process=True) as clerk:  # First, so that MLflow loads while the sweep is checked.
        return _run(args, clerk)


def _print_config(args: argparse.Namespace) -> None:
    from omegaconf import OmegaConf

    from eitrbf.cli.config import Composer

    composer = Composer(args.config_dir)
    first = [values[0] for values in composer.axes(args.overrides).values()]
    job = composer.job_config(first)
    whole = composer.whole(first)
    print(OmegaConf.to_yaml({"job": job, "hydra": whole.hydra, "all": whole}[args.cfg]), end="")


def _run(args: argparse.Namespace, clerk: Clerk) -> int:
    from eitrbf.cli.config import Composer
    from eitrbf.cli.sweep import plan_sweep
    from eitrbf.sources import make_importable

    composer = Composer(args.config_dir)
    make_importable(composer.import_folders)
    first = composer.applicable([values[0] for values in composer.axes(args.overrides).values()])
    settings = composer.settings(first)  # A preset that includes others names its report itself.
    master = composer.for_launch(first, user_path(settings.runs_dir).absolute())
    if master.hydra.job.chdir or any(
        word.lstrip("+").startswith(("hydra/sweeper", "hydra.sweeper")) for word in first
    ):
        raise InputError(
            "Hydra's sweepers and hydra.job.chdir are not supported: sweep with commas, range() or a preset"
        )
    prefix = ["eitrbf", "run", "-m", *(["--config-dir", str(args.config_dir)] if args.config_dir else [])]
    launcher = master.hydra.runtime.choices["hydra/launcher"]
    sweep = plan_sweep(composer, args.overrides, prefix, runs_here=launcher != "submitit_slurm")
    runs_dir = sweep.runs_dir
    if sweep.unused:
        print(
            f"note: {', '.join(sweep.unused)} has no effect on these models, so it is left out.",
            file=sys.stderr,
        )
    check_folder(runs_dir, "runs_dir")
    check_folder(Path(master.hydra.sweep.dir), "hydra.run.dir")
    if settings.report:
        check_folder(user_path(settings.report), "report")

    from eitrbf.cli.export import export
    from eitrbf.cli.launch import launch
    from eitrbf.report.summary import sweep_summary

    # As Ctrl-C does, so that a launcher stops its workers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    is_multirun = args.multirun or len(sweep.entries) > 1 or launcher != "basic"
    records = launch(sweep, composer, master, clerk, is_multirun)
    print(sweep_summary(records, partial(clerk.ask, "read")), end="\n\n")
    failed = [record for record in records if record.error]
    if settings.report and len(failed) < len(records):
        export(runs_dir, user_path(settings.report))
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
