"""Multifrontal Cholesky elimination for LANES conductivities at once. `plan.py` defines the terms.

A front keeps its lower triangle in blocks of four interleaved rows, so that entry (i, j) lies at
row_start(i) + 4j and four rows advance together in registers.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from eitrbf.physics.lanes import LANES, inverse_sqrt, load, splat, store
from eitrbf.threads import fast_kernel, kernel


@register_jitable
def row_start(row: Any) -> Any:
    block = row >> 2
    return 8 * block * (block + 1) + (row & 3)


@register_jitable
def front_length(rows: Any) -> Any:
    return row_start((rows + 3) & ~3)


@register_jitable
def _eliminate_pivots(work: np.ndarray, offset: int, rows: int, pivots: int) -> None:
    """Leave the Cholesky factor in the pivot columns, its diagonal inverted, and the rest updated."""
    for top in range(0, rows, 4):
        block = offset + row_start(top)
        for j in range(min(top + 4, rows)):
            at = block + 4 * j
            row_j = offset + row_start(j)
            a = load(work, at)
            b = load(work, at + 1)
            c = load(work, at + 2)
            d = load(work, at + 3)
            for k in range(min(j, pivots)):
                factor = load(work, row_j + 4 * k)
                a = a - factor * load(work, block + 4 * k)
                b = b - factor * load(work, block + 4 * k + 1)
                c = c - factor * load(work, block + 4 * k + 2)
                d = d - factor * load(work, block + 4 * k + 3)
            if j < pivots:
                if j < top:
                    scale = load(work, row_j + 4 * j)
                else:
                    scale = inverse_sqrt(a if j == top else b if j == top + 1 else c if j == top + 2 else d)
                a = a * scale
                b = b * scale
                c = c * scale
                d = d * scale
            store(work, at, a)
            store(work, at + 1, b)
            store(work, at + 2, c)
            store(work, at + 3, d)
            if top <= j < pivots:
                store(work, row_j + 4 * j, scale)


@register_jitable
def _add_child(work: np.ndarray, offset: int, child_offset: int, parent_row: np.ndarray, pivots: int) -> None:
    for i in range(pivots, len(parent_row)):
        source = child_offset + row_start(i)
        target = offset + row_start(parent_row[i])
        for j in range(pivots, i + 1):
            at = target + 4 * parent_row[np.uintp(j)]
            store(work, at, load(work, at) + load(work, source + 4 * j))


@register_jitable
def _eliminate(plan: Any, coefficients: np.ndarray, work: np.ndarray, factor: np.ndarray) -> None:
    position = plan.position
    coefficient = plan.coefficient
    weight = plan.weight
    kept = 0
    for front in range(len(plan.pivots)):
        offset = plan.offset[front]
        pivots = plan.pivots[front]
        rows = plan.first_row[front + 1] - plan.first_row[front]
        for at in range(offset, offset + front_length(rows)):
            store(work, at, splat(0.0))
        for term in range(np.uintp(plan.first_term[front]), np.uintp(plan.first_term[front + 1])):
            value = splat(weight[term]) * load(coefficients, coefficient[term])
            store(work, position[term], load(work, position[term]) + value)
        for child in plan.children[front]:
            if child >= 0:
                parent_row = plan.parent_row[plan.first_row[child] : plan.first_row[child + 1]]
                _add_child(work, offset, plan.offset[child], parent_row, plan.pivots[child])
        _eliminate_pivots(work, offset, rows, pivots)
        if len(factor):
            for j in range(pivots):
                for i in range(j, rows):
                    factor[kept + i] = work[offset + row_start(i) + 4 * j, 0]
                kept += rows


@kernel
def solve(
    plan: Any,
    conductivity: np.ndarray,
    impedance: np.ndarray,
    readout: tuple[np.ndarray, np.ndarray, np.ndarray],
    voltages: np.ndarray,
    factor: np.ndarray,
) -> None:
    """Fill voltages (n, M) from conductivity (n, E) and impedance (n, L).

    `readout` is a CSR matrix from the workspace to the M values. Unless `factor` is empty, it gets
    the first phantom's Cholesky factor for `back_substitute`.
    """
    count, triangles = conductivity.shape
    starts, positions, weights = readout
    work = np.empty((plan.workspace, LANES))
    values = np.empty((voltages.shape[1], LANES))
    coefficients = np.ones((triangles + impedance.shape[1] + 1, LANES))
    for first in range(0, count, LANES):
        used = min(LANES, count - first)
        for lane in range(used):
            for triangle in range(triangles):
                coefficients[triangle, lane] = conductivity[first + lane, triangle]
            for electrode in range(impedance.shape[1]):
                coefficients[triangles + electrode, lane] = 1 / impedance[first + lane, electrode]
        _eliminate(plan, coefficients, work, factor)
        for m in range(len(values)):
            total = splat(0.0)
            for term in range(starts[m], starts[m + 1]):
                total = total + splat(weights[term]) * load(work, positions[term])
            store(values, m, total)
            for lane in range(used):
                voltages[first + lane, m] = values[m, lane]


@fast_kernel
def back_substitute(plan: Any, factor: np.ndarray, potentials: np.ndarray) -> None:
    """Fill potentials (unknowns, cases), which are zero but for the ports, from the last front down."""
    kept = len(factor)
    for front in range(len(plan.pivots) - 1, -1, -1):
        unknown = plan.unknown[plan.first_row[front] : plan.first_row[front + 1]]
        for j in range(plan.pivots[front] - 1, -1, -1):
            kept -= len(unknown)
            for i in range(j + 1, len(unknown)):
                weight = factor[kept + i] * factor[kept + j]
                source = unknown[i]
                target = unknown[j]
                for case in range(potentials.shape[1]):
                    potentials[target, case] -= weight * potentials[source, case]
