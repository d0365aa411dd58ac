"""A table of pooled figures, before it takes any file format."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from eitrbf.report.paired import SIGNIFICANT, Difference
from eitrbf.report.pooling import BySeed, Estimate, Pool, estimate, labels


def number(value: float, digits: int = 3) -> str:
    """With so many significant digits, and no exponent over the usual range."""
    if value == 0 or not 1e-7 <= abs(value) < 1e6:
        return f"{value:.{digits}g}"
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])
    return f"{value:.{max(0, digits - 1 - exponent)}f}"


@dataclass(frozen=True)
class Figure:
    """One cell. `spread` is the paper's ±, over elements; the estimate's interval is over seeds."""

    estimate: Estimate
    spread: float | None = None
    digits: int = 3
    is_best: bool = False
    difference: Difference | None = None  # From the method that it is tested against.

    @property
    def value(self) -> str:
        return number(self.estimate.mean, self.digits)

    @property
    def mark(self) -> str:
        return "†" if self.difference and self.difference.is_significant else ""

    @property
    def deviation(self) -> str:
        return "" if self.spread is None else f"± {number(self.spread)}"

    @property
    def text(self) -> str:
        return f"{self.value} {self.deviation}".strip()

    @property
    def interval(self) -> str:
        """To the decimals of the value, and rounded up, so that it never seems narrower than it is."""
        if self.estimate.count < 2:
            return ""
        if "e" in self.value or self.value == "0":
            return f"[±{number(self.estimate.margin, 2)}]"
        decimals = len(self.value.partition(".")[2])
        margin = math.ceil(round(self.estimate.margin * 10**decimals, 6)) / 10**decimals
        return f"[±{margin:.{decimals}f}]"


Cell = Figure | str


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)
    name: str = "table"  # Of its file, and in its LaTeX label.
    against: str | None = None  # The method that its figures are tested against, where it has that one.
    naming_columns: int = 1  # So many tell what a row is, and are repeated where a wide table is cut.

    @property
    def legend(self) -> list[str]:
        """The notes, and then what the marks mean."""
        figures = [cell for row in self.rows for cell in row if isinstance(cell, Figure)]
        notes = list(self.notes)
        if any(figure.interval for figure in figures):
            notes.append("Values are means over seeds, with their 95% intervals in brackets.")
        if any(figure.is_best for figure in figures):
            notes.append("The best is bold.")
            units = sorted({figure.difference.unit for figure in figures if figure.difference})
            if units:
                notes.append(
                    f"† differs from {self.against or 'the best'}, with p < {SIGNIFICANT} in a t-test paired over "
                    f"{' and '.join(units)}, after Holm's correction."
                )
            else:
                notes.append("These runs kept too little for a test of the differences.")
        return notes

    def transposed(self) -> Table:
        """Rows become columns. The first column must hold text."""
        header, *rows = map(list, zip(self.header, *self.rows, strict=True))
        return replace(self, header=["", *map(str, header[1:])], rows=rows)


def cell(pool: Pool, values: BySeed, spreads: BySeed | None = None) -> Cell:
    if found := estimate(values):
        spread = estimate(spreads or {})
        return Figure(found, spread.mean if spread else None)
    if pool.runs and pool.is_bound:  # It has no times, and need not be sampled on every split.
        return ""
    return "missing" if pool.runs else "failed"


def time_cell(pool: Pool, name: str) -> Cell:
    time = pool.time(name)
    return cell(pool, {}) if time is None else Figure(Estimate(time), digits=2)


def annotated(label: str, pool: Pool, pools: Sequence[Pool]) -> str:
    """A pool's label with what a reader must know about its figures."""
    seeds = len(pool.runs)
    remarks = ["a bound"] if pool.is_bound else []
    if seeds and any(len(other.runs) not in (0, seeds) for other in pools):
        remarks.append(counted(seeds, "seed"))
    if seeds and pool.failures:
        remarks.append(f"{len(pool.failures)} failed")
    if not pool.converged:
        remarks.append("not converged")
    if pool.is_outdated:
        remarks.append("older code")
    return f"{label} ({', '.join(remarks)})" if remarks else label


def row_names(pools: Sequence[Pool], without: Sequence[str] = ()) -> dict[Pool, str]:
    one_of_each_count = list({len(pool.runs): pool for pool in pools}.values())
    named = zip(pools, labels(pools, without), strict=True)
    return {pool: annotated(name, pool, one_of_each_count) for pool, name in named}


def seed_note(pools: Sequence[Pool]) -> list[str]:
    """Where the rows do not tell it."""
    counts = {len(pool.runs) for pool in pools if pool.runs}
    return [f"From {counted(counts.pop(), 'seed')}."] if len(counts) == 1 else []


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}" if count == 1 else f"{count} {thing}s"


def percent(level: float) -> str:
    return f"{100 * level:g}%"
