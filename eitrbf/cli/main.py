"""The `eitrbf` command."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from eitrbf.errors import InputError
from eitrbf.resources import core_limit

# Each is a module here with `add_arguments` and `main`, and imports what is slow only inside `main`.
_COMMANDS = {
    "run": "simulate, fit, score and log one run or a sweep",
    "ui": "browse the runs in MLflow",
    "runs": "list the runs, show what takes space, and delete",
    "export": "write tables, figures and report.html",
    "reconstruct": "turn measured frames into images",
    "setup": "draw a body with its electrodes, to check their files",
    "dataset": "write a data set to .npz or .mat",
}


def _prepare_process() -> None:
    """Before NumPy loads. Child processes inherit the environment."""
    # The libraries create a million lasting objects. Scanning them again and again, and once more at exit,
    # takes a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)
    if cores := core_limit():  # NumPy would start a thread for each core of the machine.
        os.environ.setdefault("OMP_NUM_THREADS", str(cores))
    # After a product, OpenBLAS's threads spin for 2 to this power cycles. Its default keeps ours off the cores.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")


def _skip_last_collection() -> None:
    if "torch" not in sys.modules:  # Its compiler would print a page of leaked objects.
        gc.freeze()


def main(arguments: Sequence[str] | None = None) -> int:
    _prepare_process()
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    parser = argparse.ArgumentParser("eitrbf", description="Learned reconstruction for EIT, benchmarked.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parsers = {name: commands.add_parser(name, help=summary) for name, summary in _COMMANDS.items()}
    name = parser.parse_args([word for word in arguments[:1] if word]).command
    command = import_module(f"eitrbf.cli.{name}")
    command.add_arguments(parsers[name])
    try:
        return command.main(parsers[name].parse_intermixed_args(arguments[1:]))
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except MemoryError as error:
        print(f"error: out of memory. {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nInterrupted.", file=sys.stderr)
        return 130
