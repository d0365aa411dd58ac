"""Checks on arrays that users pass in."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from eitrbf.errors import InputError


def real_array(values: ArrayLike, name: str) -> np.ndarray:
    """`values` as float64, with no copy where they already are."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must have rows of one length") from error
    if array.dtype.kind not in "iuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    return array.astype(np.float64, copy=False)


def finite_array(values: ArrayLike, name: str) -> np.ndarray:
    array = real_array(values, name)
    if not np.isfinite(array).all():
        raise InputError(
            f"{name} holds NaN or infinity, first at {np.argwhere(~np.isfinite(array))[0].tolist()}"
        )
    return array


def shaped_array(arrays: Mapping[str, np.ndarray], name: str, **sizes: int | None) -> np.ndarray:
    """The finite array of that name, with the axes of `sizes`. None is any size. One `levels` may be left out."""
    if name not in arrays:
        raise InputError(f"it has no array {name}. It holds: {', '.join(list(arrays)[:30]) or 'none'}")
    array = given = finite_array(arrays[name], name)
    if sizes.get("levels") == 1 and array.ndim == len(sizes) - 1:
        array = array[None]
    is_right = array.ndim == len(sizes) and all(
        wanted in (None, size) for size, wanted in zip(array.shape, sizes.values(), strict=True)
    )
    if not is_right or not array.size:
        axes = ", ".join(axis if size is None else f"{size} {axis}" for axis, size in sizes.items())
        raise InputError(f"{name} has shape {given.shape} where ({axes}) is needed")
    return array


def positive_array(values: ArrayLike, name: str) -> np.ndarray:
    array = real_array(values, name)
    if array.size and not (array.min() > 0 and array.max() < np.inf):
        where = np.argwhere(~((array > 0) & (array < np.inf)))[0].tolist()
        raise InputError(f"{name} must be positive and finite, but holds {array[tuple(where)]} at {where}")
    return array


def index_array(values: ArrayLike, name: str, limit: float = np.inf) -> np.ndarray:
    """Whole numbers in [0, limit) as int64. Floats are welcome, since MAT files store indices so."""
    array = finite_array(values, name)
    bad = (array != np.floor(array)) | (array < 0) | (array >= limit)
    if bad.any():
        upper = f" to {limit - 1}" if limit < np.inf else ""
        raise InputError(f"{name} must hold whole indices from 0{upper}, but holds {array[bad][0]:g}")
    return array.astype(np.int64)


def require_whole(**numbers: object) -> None:
    for name, value in numbers.items():
        if not isinstance(value, int | np.integer):
            raise InputError(f"{name} must be an integer, not {value!r}")


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only copy, so that what was checked stays as it was checked."""
    copy = np.array(array, order="C")
    copy.flags.writeable = False
    return copy


def row_medians(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """(n, 1): the median of the kept values in each row, or NaN. np.nanmedian is slow and warns."""
    ordered = np.sort(np.where(kept, values, np.nan), axis=1)
    counts = kept.sum(axis=1, keepdims=True)
    middles = np.hstack([np.maximum(counts - 1, 0) // 2, counts // 2])
    return np.take_along_axis(ordered, middles, axis=1).mean(axis=1, keepdims=True)


def evenly(count: int, most: int) -> np.ndarray:
    """At most so many indices from 0 to count − 1, with both ends."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
