"""`eitrbf ui`"""

import argparse
import signal
from contextlib import suppress
from pathlib import Path

from eitrbf.files import user_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--runs-dir", type=user_path, default=Path("runs"), metavar="DIR", help="default: runs"
    )
    parser.add_argument("--port", type=int, default=5000, metavar="N", help="on 127.0.0.1; default: 5000")


def main(args: argparse.Namespace) -> int:
    from eitrbf.tracking.store import open_store
    from eitrbf.tracking.ui import listen, serve
    from eitrbf.tracking.views import ALL_RUNS, save_views

    store = open_store(args.runs_dir, create=False)
    views = save_views(store)
    presets = "\nIts menu Views has the runs of each preset." if len(views.presets) > 1 else ""
    if store.is_server:
        link = f"{views.link(store.place)}&viewStateShareKey={ALL_RUNS}"
        print(f"The tracking server has its own UI:\n\n  {link}\n{presets}")
        return 0
    listener, address = listen(args.port)
    message = f"The MLflow UI is at\n\n  {views.link(address)}\n{presets}\nCtrl-C stops it."
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with listener, suppress(KeyboardInterrupt):
        serve(store, views, listener, lambda: print(message, flush=True))
    return 0
