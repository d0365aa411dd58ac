"""The order of elimination, worked out once for all conductivities on a mesh.

Each part of the dissection tree is a *front*: a small dense matrix over the unknowns that its
triangles touch. A front eliminates the unknowns that no other part touches (its *pivots*) and adds
what is left to its parent. The electrodes go last, in a front that also has one *port* for each,
coupled to it by 1. What is left on the ports is −R, where R maps currents to electrode potentials.
"""

from typing import NamedTuple

import numpy as np

from eitrbf.physics.assembly import Terms
from eitrbf.physics.multifrontal import front_length, row_start


class Plan(NamedTuple):
    """Arrays for the kernels. Fronts are listed children first; F counts them."""

    pivots: np.ndarray  # (F,)
    children: np.ndarray  # (F, 2), -1 for none
    offset: np.ndarray  # (F,) where the front lies in the workspace
    first_row: np.ndarray  # (F + 1,) into `unknown` and `parent_row`
    unknown: np.ndarray  # of each row of each front, pivots first
    parent_row: np.ndarray  # the same unknown's row in the parent front
    first_term: np.ndarray  # (F + 1,) into the three arrays below
    position: np.ndarray  # in the workspace
    coefficient: np.ndarray
    weight: np.ndarray
    workspace: int

    @property
    def factor_length(self) -> int:
        return int(self.pivots @ np.diff(self.first_row))


def plan_elimination(terms: Terms, leaves: np.ndarray, depth: int, nodes: int, ports: int) -> Plan:
    """`leaves` and `depth` are from `dissect`. The ports' coefficient is a 1 after all the others."""
    total = nodes + 2 * ports
    leaf = leaves[terms.triangle]
    part, unknown = np.divmod(np.unique([leaf * total + terms.row, leaf * total + terms.column]), total)

    # A node is a pivot at the height above the leaves where all of its leaves first meet.
    lowest = np.full(total, 2**depth)
    highest = np.zeros(total, dtype=np.int64)
    np.minimum.at(lowest, unknown, part)
    np.maximum.at(highest, unknown, part)
    pivot_height = np.frexp(lowest ^ highest)[1]
    pivot_height[nodes:] = depth + np.repeat([1, 2], ports)
    # One order of unknowns for all fronts, so that a lower triangle lands in a lower triangle.
    by_rank = np.argsort(pivot_height, kind="stable")
    rank = np.argsort(by_rank)

    fronts, height, slot, parent, children = _tree(depth)
    keys = [fronts[-1][0] * total + rank[nodes:]]
    for level in range(depth + 1):
        alive = pivot_height[unknown] >= level
        keys.append(fronts[level][part[alive] >> level] * total + rank[unknown[alive]])
    rows = np.unique(np.concatenate(keys))
    row_front = rows // total
    row_unknown = by_rank[rows % total]
    first_row = np.searchsorted(row_front, np.arange(len(height) + 1))

    def row_in(front: np.ndarray, unknown: np.ndarray) -> np.ndarray:
        return np.searchsorted(rows, front * total + rank[unknown]) - first_row[front]

    # A front is dead once its parent has read it, so two slots at each height are enough.
    slot_length = np.zeros(slot.max() + 1, dtype=np.int64)
    np.maximum.at(slot_length, slot, front_length(np.diff(first_row)))
    offset = (np.cumsum(slot_length) - slot_length)[slot]

    electrodes = nodes + np.arange(ports)
    front = np.append(fronts[0][leaf], fronts[-1].repeat(ports))
    one = row_in(front, np.append(terms.row, electrodes + ports))
    other = row_in(front, np.append(terms.column, electrodes))
    position = offset[front] + row_start(np.maximum(one, other)) + 4 * np.minimum(one, other)
    coefficient = np.append(terms.coefficient, np.full(ports, terms.coefficient.max() + 1))
    order = np.argsort(front, kind="stable")
    return Plan(
        pivots=np.bincount(row_front[pivot_height[row_unknown] == height[row_front]], minlength=len(height)),
        children=children,
        offset=offset,
        first_row=first_row,
        unknown=row_unknown,
        parent_row=row_in(parent[row_front], row_unknown),
        first_term=np.searchsorted(front[order], np.arange(len(height) + 1)),
        position=position[order].astype(np.uint32),
        coefficient=coefficient[order].astype(np.uint32),
        weight=np.append(terms.weight, np.ones(ports))[order],
        workspace=int(slot_length.sum()),
    )


def _tree(depth: int) -> tuple[list[np.ndarray], np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Number the fronts children first: those at each height, then each one's height, slot and family."""
    count = 2 ** (depth + 1)
    fronts = [np.array([count - 2]), np.array([count - 1])]  # The whole mesh, then the electrodes.
    for level in range(depth, 0, -1):
        fronts.insert(0, np.column_stack([fronts[0] - 2**level, fronts[0] - 1]).ravel())
    height, slot, parent = np.full((3, count), count - 1)
    children = np.full((count, 2), -1)
    for level, here in enumerate(fronts):
        part = np.arange(len(here))
        height[here] = level
        slot[here] = 2 * level + part % 2
        if level <= depth:
            parent[here] = fronts[level + 1][part // 2]
            children[parent[here], part % 2] = here
    return fronts, height, slot, parent, children
