"""`eitrbf runs`: list the runs, show what takes space, and delete."""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from eitrbf.errors import InputError
from eitrbf.files import user_path
from eitrbf.tracking.layout import DATABASE, UNLOGGED, tracking_uri

if TYPE_CHECKING:
    from eitrbf.cache import Entry
    from eitrbf.tracking.housekeeping import StoredRun
    from eitrbf.tracking.store import Store

_SHORTEST_ID = 6
_RM_OPTIONS = ("run_ids", "stale", "cache", "deleted", "yes")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action", choices=["list", "du", "rm"], help="list the runs; show the disk space in use; delete"
    )
    parser.add_argument("run_ids", nargs="*", metavar="RUN_ID", help="for rm; its first six digits will do")
    parser.add_argument(
        "--runs-dir", type=user_path, default=Path("runs"), metavar="DIR", help="default: runs"
    )
    parser.add_argument(
        "--filter",
        default="",
        metavar="QUERY",
        help="list or rm by an MLflow filter: \"params.reg = 'lasso'\"",
    )
    add = parser.add_argument_group("for rm").add_argument
    add("--stale", action="store_true", help="the cache entries that other code or libraries made")
    add("--cache", action="store_true", help="all cache entries; they are made again when needed")
    add("--deleted", action="store_true", help="the files of runs that were deleted in the UI")
    add("-y", "--yes", action="store_true", help="do not ask")


def main(args: argparse.Namespace) -> int:
    if args.action == "rm":
        return _remove(args)
    if any(getattr(args, name) for name in _RM_OPTIONS):
        raise InputError("run IDs, --stale, --cache, --deleted and --yes are for `runs rm`")
    if args.action == "du":
        if args.filter:
            raise InputError("--filter is for `runs list` and `runs rm`")
        _print_usage(args.runs_dir)
        return 0
    _, runs = _runs(args.runs_dir, args.filter)
    _print_runs([run for run in runs if run.status != "deleted"])
    return 0


def _runs(runs_dir: Path, conditions: str = "") -> tuple[Store, list[StoredRun]]:
    from eitrbf.tracking.housekeeping import stored_runs
    from eitrbf.tracking.store import open_store

    store = open_store(runs_dir, create=False)
    return store, stored_runs(store, conditions)


def _cache_entries(runs_dir: Path) -> list[Entry]:
    from eitrbf.cache import Cache

    if not runs_dir.is_dir():
        raise InputError(f"{runs_dir} is not a folder. Pass --runs-dir")
    return Cache(runs_dir / "cache").entries()


def _print_usage(runs_dir: Path) -> None:
    entries = _cache_entries(runs_dir)
    paths = defaultdict(list)
    if tracking_uri() or (runs_dir / DATABASE).exists():  # `reconstruct` leaves only a cache.
        for run in _runs(runs_dir)[1]:
            if run.folder and run.status == "deleted":
                paths["runs deleted in the UI (rm --deleted)"].append(run.folder)
            elif run.folder:
                paths[f"runs: model={run.model} data={run.data}"].append(run.folder)
    paths["finished runs that are not yet logged"] = list(runs_dir.glob(f"{UNLOGGED}/*"))
    for entry in entries:
        kind = "stale cache (rm --stale)" if entry.is_stale else "cache"
        paths[f"{kind}: {entry.holds}"].append(entry.path)
    paths["Hydra's configs and logs, by command"] = list(runs_dir.glob("hydra/*"))
    paths["MLflow's database"] = list(runs_dir.glob(DATABASE))
    rows = [(_size(found), str(len(found)), what) for what, found in paths.items() if found]
    _print_table(["Size", "Count", "What"], [*rows, (_size([runs_dir]), "", f"total in {runs_dir}")])


def _remove(args: argparse.Namespace) -> int:
    from eitrbf.tracking.housekeeping import delete

    picks_runs = args.run_ids or args.filter or args.deleted
    if not (picks_runs or args.stale or args.cache):
        raise InputError(
            "say what to delete: run IDs from `runs list`, --filter, --deleted, --stale or --cache"
        )
    if sum(map(bool, [args.run_ids, args.filter, args.deleted])) > 1:
        raise InputError("pick runs in one way: by their IDs, with --filter, or with --deleted")
    runs: list[StoredRun] = []
    if picks_runs:
        store, runs = _runs(args.runs_dir, args.filter)
        if args.run_ids:
            runs = list(dict.fromkeys(_by_id(runs, start) for start in args.run_ids))
        if args.deleted:
            runs = [run for run in runs if run.status == "deleted"]
    entries = []
    if args.stale or args.cache:
        entries = [entry for entry in _cache_entries(args.runs_dir) if entry.is_stale or args.cache]
    if not (runs or entries):
        print("There is nothing to delete.")
        return 0

    if runs:
        _print_runs(runs)
    if entries:
        _print_table(["Size", "Cache entry"], [(_size([entry.path]), entry.holds) for entry in entries])
    size = _size([*(run.folder for run in runs if run.folder), *(entry.path for entry in entries)])
    what = f"{size} (runs: {len(runs)}, cache entries: {len(entries)})"
    if not (args.yes or _is_confirmed(f"Delete {what} for good? [y/N] ")):
        print("Nothing was deleted. --yes deletes without asking.", file=sys.stderr)
        return 1
    for run in runs:
        delete(store, run)
    for entry in entries:
        entry.remove()
    print(f"Deleted {what}.")
    if runs and store.is_server:
        print("The server keeps their files until its keeper runs `mlflow gc`.")
    return 0


def _by_id(runs: list[StoredRun], start: str) -> StoredRun:
    found = [run for run in runs if run.run_id.startswith(start.lower())]
    if not found:
        raise InputError(f"there is no run {start}. `eitrbf runs list` shows the IDs")
    if len(found) > 1 or len(start) < _SHORTEST_ID:
        raise InputError(f"give more digits of the run ID {start}")
    return found[0]


def _is_confirmed(question: str) -> bool:
    try:
        return input(question).strip().lower() in ("y", "yes")
    except EOFError:
        print()
        return False


def _print_runs(runs: list[StoredRun]) -> None:
    rows = [
        (
            run.run_id,
            f"{run.started:%Y-%m-%d %H:%M}",
            run.status,
            _size([run.folder]) if run.folder else "",
            run.name,
        )
        for run in runs
    ]
    _print_table(["Run ID", "Started", "Status", "Size", "Name"], rows)


def _print_table(heads: list[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
    for *cells, text in [heads, *rows]:
        # On a shared server the text may be another user's, and must not steer the terminal.
        printable = "".join(letter if letter.isprintable() else " " for letter in text)
        print(*(cell.rjust(width) for cell, width in zip(cells, widths, strict=False)), printable, sep="  ")


def _size(paths: Iterable[Path]) -> str:
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    return f"{sum(file.stat().st_size for file in files) / 1e6:,.1f} MB"
