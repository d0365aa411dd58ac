"""section.tex: the answer for each data set as the results section of a paper."""

from collections.abc import Sequence

from eitrbf.report.answer import answer
from eitrbf.report.latex import latex, prose
from eitrbf.report.paired import LEAST_SEEDS
from eitrbf.report.sections import Picture
from eitrbf.report.standings import Standing
from eitrbf.report.table import Table, counted

_STATISTICS = (
    "All methods in a table were scored on the same frames. Differences were tested with two-sided t-tests, paired "
    f"over phantoms or measured cases and, with {LEAST_SEEDS} seeds or more, also over seeds. The larger p counts, "
    "and Holm's method corrects it for the number of comparisons in a column. "
    "The 95% interval of a margin is uncorrected."
)


def manuscript(parts: Sequence[tuple[Standing, Table, Sequence[Picture]]]) -> str:
    """It needs the package graphicx, and the export's folder on its graphics path."""
    paragraphs = [prose(_STATISTICS)]
    for standing, table, pictures in parts:
        title = standing.title
        figures = [picture for picture in pictures if picture.pdf]
        where = rf"Table~\ref{{tab:{table.name}}} has the scores"
        numbers = [rf"\ref{{fig:{picture.name}}}" for picture in figures]
        if len(numbers) == 1:
            where += f"; see also Figure~{numbers[0]}"
        elif numbers:
            where += f"; see also Figures~{', '.join(numbers[:-1])} and~{numbers[-1]}"
        paragraphs += [
            rf"\subsection{{{prose(title[0].upper() + title[1:])}}}",
            prose(" ".join([_set_up(standing), *answer(standing)])) + f" {where}.",
            latex(table),
            *map(_figure, figures),
        ]
    return "\n\n".join(paragraphs) + "\n"


def _set_up(standing: Standing) -> str:
    first = standing.tried[0]
    scored = f"{standing.phantoms} others" if first.levels else "the measured frames"
    sizes = {pool.settings.get("data.train") for pool in standing.shown}
    if len(sizes) > 1 or None in sizes:
        return ""
    seeds = {len(pool.runs) for pool in standing.shown}
    repeats = f", for each of {counted(max(seeds), 'seed')}" if len(seeds) == 1 and max(seeds) > 1 else ""
    return f"Methods were given {sizes.pop()} simulated phantoms to learn from and were scored on {scored}{repeats}."


def _figure(picture: Picture) -> str:
    size = r"width=\linewidth,height=0.42\textheight,keepaspectratio"
    return "\n".join(
        [
            r"\begin{figure*}[tp]\centering",
            rf"\includegraphics[{size}]{{figures/{picture.name}.pdf}}",
            rf"\caption{{{prose(picture.caption)}}}\label{{fig:{picture.name}}}",
            r"\end{figure*}",
        ]
    )
