"""The sections of the report: one for each data set's answer, and one for each preset.

What a preset's section shows follows from what its runs vary.
"""

import io
import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import chain, count

from eitrbf.experiment.record import NO_PRESET
from eitrbf.report import curves, rankings, tables
from eitrbf.report.answer import answer, beside_the_paper
from eitrbf.report.curves import Drawing
from eitrbf.report.glossary import METRICS, data_title
from eitrbf.report.grids import artifact, image_grids
from eitrbf.report.labels import varying
from eitrbf.report.pooling import Pool, grouped, labels
from eitrbf.report.referee import Referee
from eitrbf.report.standings import Standing
from eitrbf.report.table import Table, percent

TITLES = {
    NO_PRESET: "Your sweeps",
    "tables": "The five networks (Tables 1 and 2, Fig. 6)",
    "choose_k": "The number of centres (Fig. 3)",
    "cross_noise": "Across noise levels (Fig. 4)",
    "three_inclusions": "Three inclusions (Fig. 5)",
    "fixed_width": "The value of the fixed width",
    "variable_width": "The scale of the variable widths",
    "lambda_path": "The weight of each penalty",
    "auto_lambda": "The five networks with λ chosen on held-out data",
    "ellipses": "Ellipses",
    "leaderboard": "Leaderboard",
    "kit4": "The KIT4 tank",
    "ktc2023": "The Kuopio Tomography Challenge 2023",
    "ablation": "What each ingredient of rbf_tuned adds",
}
_WITHOUT_IMAGES = ("choose_k", "fixed_width", "variable_width", "lambda_path")  # Their curves say it all.
_MOST_CURVES = 4
_MOST_PANELS = 2
_CROWDED = 10  # A sweep of more settings of one model is drawn against those, and not against the noise.


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes
    pdf: bytes | None = None


@dataclass
class Section:
    name: str  # Safe in a file name and an anchor.
    title: str
    sentences: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    details: list[Table] = field(default_factory=list)  # Folded away.
    pictures: list[Picture] = field(default_factory=list)

    def draw(self, name: str, drawing: Drawing) -> None:
        png = io.BytesIO()
        pdf = io.BytesIO()
        drawing.figure.savefig(png, format="png", dpi=160)
        drawing.figure.set_layout_engine("none")  # The first save settled the layout.
        drawing.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        name = numbered(file_name(f"{self.name}_{name}"), [picture.name for picture in self.pictures])
        self.pictures.append(Picture(name, drawing.caption, png.getvalue(), pdf.getvalue()))


def file_name(text: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_\-]", "_", text)[:100]


def numbered(name: str, taken: Collection[str]) -> str:
    """`name`, or the first of name-2, name-3, ... that is free."""
    return next(each for each in chain([name], (f"{name}-{n}" for n in count(2))) if each not in taken)


def answer_section(name: str, of_data: list[Standing]) -> Section:
    main, *others = of_data
    title = main.title
    if not title.startswith("data="):
        title = f"{title[0].upper()}{title[1:]} (data={main.data})"
    section = Section(
        f"ranking_{name}", title, answer(main) + beside_the_paper(main), tables=[main.table(with_margin=True)]
    )
    section.details += [each.table(with_margin=True) for each in others]
    referee = main.referee
    rows = [pool for pool in main.shown if not (pool.is_format_1 or pool.is_bound)]
    bounds = {pool: main.names[pool] for pool in main.shown if pool.is_bound}
    # Where there are too many to draw, the user's own come first.
    drawn = sorted(rows, key=lambda pool: (not referee.choices.is_reference(pool), not pool.given_name))
    named = {pool: main.names[pool] for pool in rows if pool in drawn[: curves.MOST_LINES]}
    some = f" {len(named)} of {len(rows)} methods are shown." if len(named) < len(rows) else ""
    is_simulated = bool(main.tried[0].levels)
    for ending, (figure, caption) in image_grids(
        named, main.split if is_simulated else "test", referee
    ).items():
        section.draw(f"images{ending}", Drawing(figure, caption + some))
    if len(main.tried[0].levels) > 1 and main.ranked:
        metrics = [name for name in main.metrics if name in METRICS][:_MOST_PANELS]
        figure, caption = curves.against_noise(named | bounds, metrics, main.split)
        section.draw("noise", Drawing(figure, f"On {main.title}: {caption}{some}"))
    if not is_simulated:
        section.details += rankings.case_tables(main.tried, referee)
    return section


def preset_sections(
    pools: list[Pool], referee: Referee, only: str | None, answered: list[Standing]
) -> list[Section]:
    """Pictures that would only repeat those of the `answered` standings are left out."""
    present = {preset for pool in pools for preset in pool.commands}
    sections: list[Section] = []
    for preset in [name for name in TITLES if name in present] + sorted(present - set(TITLES)):
        # The study is only the sum of its parts, and each has a section.
        if preset == "study" or only not in (None, "study", preset):
            continue
        members = [pool for pool in pools if preset in pool.commands]
        commands = sorted({command for pool in members for command in pool.commands[preset]})
        name = numbered(file_name(preset), [section.name for section in sections])
        section = Section(name, TITLES.get(preset, preset), _training(members), commands)
        # Errors of different quantities share no table and no axes.
        for alike in grouped(members, lambda pool: _quantity(pool) if pool.levels else pool.test):
            finished = [pool for pool in alike if pool.runs]
            if alike[0].levels:
                _add_tables(section, alike, referee)
                _add_figures(section, finished, referee, answered)
            elif finished:
                _add_measured(section, finished, referee, answered)
        sections.append(section)
    return sections


def _training(pools: list[Pool]) -> list[str]:
    """The noise that all of these were trained and tested at, if they share it."""
    noises = [pool.settings.get("noise") for pool in pools]
    given = set(noises) - {None}
    if (
        len(given) != 1
        or "auto" in given
        or len({tuple(pool.levels) for pool in pools}) > 1
        or not pools[0].levels
    ):
        return []
    (noise,) = given
    trained = f"at {percent(noise)} noise" if noise else "without noise"
    but = ", unless a method adds its own," if None in noises else ""
    return [f"Trained {trained}{but} and tested at {', '.join(map(percent, pools[0].levels))}."]


def _quantity(pool: Pool) -> list:
    return [pool.kind, pool.settings.get("normalize"), pool.settings.get("data.files")]


def _main_split(section: Section) -> str:
    return "triple" if section.name == "three_inclusions" else "test"


def _compares_models(pools: list[Pool]) -> bool:
    has_shifted = any(pool.settings.get("data.shifted") for pool in pools)
    return has_shifted or len({pool.settings["model"] for pool in pools}) > 1


def _is_answered(pools: Iterable[Pool], answered: list[Standing]) -> bool:
    shown = [pool.settings for standing in answered for pool in standing.shown]
    return all(pool.settings in shown for pool in pools)


def _named(pools: list[Pool]) -> dict[Pool, str]:
    return dict(zip(pools, labels(pools), strict=True))


def _add_tables(section: Section, pools: list[Pool], referee: Referee) -> None:
    main = _main_split(section)
    is_papers = tables.one_for_each_method(pools) and pools[0].kind == "simulated"
    if section.name in ("tables", NO_PRESET) and is_papers:
        for metric in ("mse", "mae"):
            whole = tables.paper_table(pools, metric, referee, expect_all=section.name == "tables")
            section.tables += [whole, tables.beside_paper(pools, metric)]
    else:
        if _compares_models(pools):
            section.tables.append(rankings.leaderboard(pools, referee))
        for alike in grouped(pools, lambda pool: [pool.levels, pool.settings.get("subset")]):
            section.tables.append(tables.comparison(alike, referee, main))
    others = dict.fromkeys(split for pool in pools for split in pool.splits if split != main)
    section.details += rankings.merit_tables(pools, referee)
    section.details += [tables.comparison(pools, referee, split) for split in others]


def _add_figures(section: Section, pools: list[Pool], referee: Referee, answered: list[Standing]) -> None:
    if not pools:
        return
    tests = sorted(grouped(pools, lambda pool: pool.test), key=len, reverse=True)
    methods = [pool for pool in pools if not pool.is_bound]
    few = len(methods) <= curves.MOST_LINES
    if len(tests) > 1 and _compares_models(pools) and (not few or len(methods) < len(pools)):
        # A bound holds only on its own phantoms. Without one, the smaller comparisons give way.
        for alike in tests:
            if alike is tests[0] or any(pool.is_bound for pool in alike):
                _add_figures(section, alike, referee, answered)
        return
    is_new = section.name == "tables" or _main_split(section) != "test" or not _is_answered(pools, answered)
    swept = {name: curves.families(pools, name) for name in varying([pool.settings for pool in pools])}
    swept = {name: groups for name, groups in swept.items() if groups}
    for name in sorted(swept, key=lambda name: len(swept[name]))[:_MOST_CURVES]:
        step = math.ceil(len(swept[name]) / curves.MOST_LINES)
        section.draw(f"against_{name}", curves.against_setting(swept[name][::step], name))
    is_crowded = swept and len(pools) > _CROWDED and not _compares_models(pools)
    if is_new and few and len(tables.all_levels(pools)) > 1 and not is_crowded:
        section.draw("noise", curves.against_noise(_named(pools), ["mse", "mae"]))
    if few and _compares_models(pools):
        figure, caption = curves.against_time(_named(pools))
        titles = " and ".join(dict.fromkeys(data_title(pool.settings) for pool in pools))
        section.draw("time", Drawing(figure, f"On {titles}: {caption}"))
    if is_new and section.name not in _WITHOUT_IMAGES:
        for alike in grouped(methods, lambda pool: pool.settings["data"]):
            for ending, drawing in image_grids(_named(alike), _main_split(section), referee).items():
                section.draw(f"images{ending}", drawing)


def _add_measured(section: Section, pools: list[Pool], referee: Referee, answered: list[Standing]) -> None:
    if pools[0].is_format_1:
        for run in {run.run_id: run for pool in pools for run in pool.runs[:1]}.values():
            for name in run.pictures:
                if png := artifact(referee.fetch, run, f"{name}.png"):
                    file = file_name(f"{section.name}_{name}_{run.run_id[:6]}")
                    section.pictures.append(Picture(file, f"As run {run.run_id} drew it.", png))
    if _is_answered(pools, answered):
        section.sentences.append(f"The results on {data_title(pools[0].settings)} are at the top.")
        return
    section.details += rankings.case_tables(pools, referee)
    if not pools[0].is_format_1:
        for ending, drawing in image_grids(_named(pools), "test", referee).items():
            section.draw(f"images_{pools[0].settings['data']}{ending}", drawing)
