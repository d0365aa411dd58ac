"""`eitrbf ui`"""

import argparse
import signal
from contextlib import suppress
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--runs-dir", type=Path, default=Path("runs"), metavar="DIR", help="default: runs")
    parser.add_argument("--port", type=int, default=5000, metavar="N", help="on 127.0.0.1; default: 5000")


def main(args: argparse.Namespace) -> int:
    from eitrbf.tracking.store import open_store
    from eitrbf.tracking.ui import listen, runs_link, serve

    store = open_store(args.runs_dir.absolute(), create=False)
    if store.is_server:
        print(f"The tracking server has its own UI:\n\n  {runs_link(store, store.place)}")
        return 0
    listener, address = listen(args.port)
    link = runs_link(store, address)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with listener, suppress(KeyboardInterrupt):
        serve(
            store, listener, lambda: print(f"The MLflow UI is at\n\n  {link}\n\nCtrl-C stops it.", flush=True)
        )
    return 0
