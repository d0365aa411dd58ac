"""Numba kernels that release the GIL, and the threads that run them."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from threading import current_thread
from typing import Any

import numba
from threadpoolctl import ThreadpoolController

from eitrbf.fingerprint import digest, file_digest
from eitrbf.progress import progress
from eitrbf.resources import thread_count

_POOL_NAME = "eitrbf"


def _compiler(**options: Any) -> Callable[[Any], Any]:
    def compile_lazily(function: Any) -> Any:
        # Numba's cache watches only the kernel's own file. With this in its name, an edit to a helper
        # or constant that the file imports also compiles it anew.
        function.__qualname__ += f"_{_imports_digest(function.__code__.co_filename)}"
        compiled = numba.njit(function, nogil=True, error_model="numpy", **options)
        # It raises where it may write neither beside the package nor at home. Each process then compiles.
        with suppress(RuntimeError):
            compiled.enable_caching()
        return compiled

    return compile_lazily


@cache
def _imports_digest(file: str) -> str:
    modules = re.findall(
        r"^from eitrbf\.([\w.]+) import", Path(file).read_text(encoding="utf-8"), re.MULTILINE
    )
    paths = [Path(__file__).parent.joinpath(*module.split(".")).with_suffix(".py") for module in modules]
    return digest([file_digest(path) for path in paths if path.exists()])[:8]


kernel = _compiler()
# For sums that should vectorise. NaN and infinity keep their meaning.
fast_kernel = _compiler(fastmath={"contract", "reassoc", "nsz"})


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    # One pool for each process, because threads do not survive a fork.
    return ThreadPoolExecutor(thread_count(), _POOL_NAME)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager:
    return _libraries().limit(limits=1, user_api="blas")


def row_blocks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def for_blocks(work: Callable[[slice], object], count: int, size: int) -> None:
    """Call `work` on slices of `size` rows that cover range(count), in parallel unless the caller already is."""
    blocks = row_blocks(count, size)
    if len(blocks) == 1 or thread_count() == 1 or current_thread().name.startswith(_POOL_NAME):
        for rows in blocks:
            work(rows)
        return
    # Our threads already fill the cores, so matrix products inside them must not start more.
    with one_blas_thread():
        list(_pool(os.getpid()).map(work, blocks))


def in_processes(work: Callable[..., Any], tasks: Sequence[tuple], label: str) -> Iterator[Any]:
    """`work(*task)` for each task, in order. For many small matrices, which keep threads waiting for the GIL."""
    from joblib import Parallel, delayed, parallel_config

    with one_blas_thread(), parallel_config("loky", inner_max_num_threads=1):
        parallel = Parallel(min(thread_count(), len(tasks)), return_as="generator", max_nbytes=None)
        yield from progress(parallel(delayed(work)(*task) for task in tasks), label, len(tasks))
