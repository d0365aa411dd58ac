"""A table of pooled figures, before it takes any file format."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from eitrbf.report.pooling import BySeed, Estimate, Pool, estimate, labels


def number(value: float, digits: int = 3) -> str:
    """With so many significant digits, and no exponent over the usual range."""
    if value == 0 or not 1e-6 <= abs(value) < 1e6:
        return f"{value:.3g}"
    exponent = int(f"{value:.2e}".partition("e")[2])
    return f"{value:.{max(0, digits - 1 - exponent)}f}"


@dataclass(frozen=True)
class Figure:
    """One cell. `spread` is the paper's ±, over elements; the estimate's interval is over seeds."""

    estimate: Estimate
    spread: float | None = None
    digits: int = 3

    @property
    def text(self) -> str:
        mean = number(self.estimate.mean, self.digits)
        return mean if self.spread is None else f"{mean} ± {number(self.spread)}"

    @property
    def interval(self) -> str:
        return (
            f"[{number(self.estimate.low)}, {number(self.estimate.high)}]" if self.estimate.seeds > 1 else ""
        )


Cell = Figure | str


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)
    name: str = "table"  # Of its file, and in its LaTeX label.

    def transposed(self) -> "Table":
        """Rows become columns. The first column must hold text."""
        header, *rows = map(list, zip(self.header, *self.rows, strict=True))
        return Table(self.title, ["", *map(str, header[1:])], rows, self.notes)


def cell(pool: Pool, values: BySeed, spreads: BySeed | None = None) -> Cell:
    if found := estimate(values):
        spread = estimate(spreads or {})
        return Figure(found, spread.mean if spread else None)
    return "missing" if pool.runs else "failed"


def annotated(label: str, pool: Pool, pools: list[Pool]) -> str:
    """A pool's label with what a reader must know about its figures."""
    seeds = len(pool.runs)
    remarks = []
    if seeds and any(len(other.runs) > 1 for other in pools):
        remarks.append("1 seed" if seeds == 1 else f"{seeds} seeds")
    if seeds and pool.failures:
        remarks.append(f"{len(pool.failures)} failed")
    if not pool.converged:
        remarks.append("not converged")
    if pool.is_outdated:
        remarks.append("older code")
    return f"{label} ({', '.join(remarks)})" if remarks else label


def row_names(pools: list[Pool], without: Sequence[str] = ()) -> dict[Pool, str]:
    with_seeds = [pool for pool in pools if len(pool.runs) > 1][:1]
    named = zip(pools, labels(pools, without), strict=True)
    return {pool: annotated(name, pool, with_seeds) for pool, name in named}


def interval_note(pools: list[Pool]) -> list[str]:
    if all(len(pool.runs) < 2 for pool in pools):
        return []
    return ["Figures are means over seeds, with the 95% interval of the mean in brackets."]
