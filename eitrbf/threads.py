"""Threads for Numba kernels, which release the GIL."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numba
from threadpoolctl import ThreadpoolController

kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
# For sums that should vectorise. NaN and infinity keep their meaning.
fast_kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz"})


def thread_count() -> int:
    """NUMBA_NUM_THREADS where it is set, as joblib does for its workers; else the cores we may use."""
    return numba.config.NUMBA_NUM_THREADS


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    # One pool for each process, because threads do not survive a fork.
    return ThreadPoolExecutor(thread_count())


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def row_blocks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def for_blocks(work: Callable[[slice], object], count: int, size: int) -> None:
    """Call `work` on slices of `size` rows that cover range(count), in parallel. Calls must not nest."""
    blocks = row_blocks(count, size)
    if len(blocks) == 1 or thread_count() == 1:
        for rows in blocks:
            work(rows)
        return
    # Our threads already fill the cores, so matrix products inside them must not start more.
    with _libraries().limit(limits=1, user_api="blas"):
        list(_pool(os.getpid()).map(work, blocks))
