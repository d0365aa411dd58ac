"""One section of the report for each experiment. What it shows follows from what its runs vary."""

import io
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import chain, count

from matplotlib.figure import Figure

from eitrbf.experiment.record import NO_PRESET
from eitrbf.report import curves, rankings, tables
from eitrbf.report.grids import Fetch, artifact, image_grids
from eitrbf.report.labels import varying
from eitrbf.report.pooling import Pool, grouped
from eitrbf.report.table import Table

TITLES = {
    NO_PRESET: "Your sweeps",
    "tables": "The five methods (Tables 1 and 2, Fig. 6)",
    "choose_k": "The number of centres (Fig. 3)",
    "cross_noise": "Across noise levels (Fig. 4)",
    "three_inclusions": "Three inclusions (Fig. 5)",
    "fixed_width": "The value of the fixed width",
    "variable_width": "The scale of the variable widths",
    "lambda_path": "The weight of each penalty",
    "auto_lambda": "The five methods with λ chosen on held-out data",
    "ellipses": "Ellipses",
    "leaderboard": "Leaderboard",
    "kit4": "The KIT4 tank",
    "ktc2023": "The Kuopio Tomography Challenge 2023",
    "ablation": "What each ingredient of rbf_tuned adds",
}
_MOST_CURVES = 4


@dataclass(frozen=True)
class Picture:
    name: str
    png: bytes
    pdf: bytes | None = None


@dataclass
class Section:
    name: str  # Safe in a file name and an anchor.
    title: str
    commands: list[str]
    tables: list[Table] = field(default_factory=list)
    details: list[Table] = field(default_factory=list)  # Folded away.
    pictures: list[Picture] = field(default_factory=list)

    def draw(self, name: str, figure: Figure) -> None:
        png = io.BytesIO()
        pdf = io.BytesIO()
        figure.savefig(png, format="png", dpi=160)
        figure.set_layout_engine("none")  # The first save settled the layout.
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        name = numbered(file_name(f"{self.name}_{name}"), [picture.name for picture in self.pictures])
        self.pictures.append(Picture(name, png.getvalue(), pdf.getvalue()))


def file_name(text: str) -> str:
    return re.sub(r"[^\w\-]", "_", text)[:100]


def numbered(name: str, taken: Collection[str]) -> str:
    """`name`, or the first of name-2, name-3, ... that is free."""
    return next(each for each in chain([name], (f"{name}-{n}" for n in count(2))) if each not in taken)


def build_sections(pools: list[Pool], fetch: Fetch, only: str | None) -> list[Section]:
    present = {preset for pool in pools for preset in pool.commands}
    sections = []
    for preset in [name for name in TITLES if name in present] + sorted(present - set(TITLES)):
        # The study is only the sum of its parts, and each has a section.
        if preset == "study" or only not in (None, "study", preset):
            continue
        members = [pool for pool in pools if preset in pool.commands]
        commands = sorted({command for pool in members for command in pool.commands[preset]})
        section = Section(file_name(preset), TITLES.get(preset, preset), commands)
        # Errors of different quantities share no table and no axes.
        for alike in grouped(members, lambda pool: _quantity(pool) if pool.levels else pool.test):
            if alike[0].levels:
                _add_tables(section, alike)
                _add_figures(section, [pool for pool in alike if pool.runs], fetch)
            else:
                _add_measured(section, alike, fetch)
        sections.append(section)
    return sections


def _quantity(pool: Pool) -> list:
    return [pool.kind, pool.settings.get("normalize"), pool.settings.get("data.files")]


def _main_split(section: Section) -> str:
    return "triple" if section.name == "three_inclusions" else "test"


def _compares_models(pools: list[Pool]) -> bool:
    has_shifted = any(pool.settings.get("data.shifted") for pool in pools)
    return has_shifted or len({pool.settings["model"] for pool in pools}) > 1


def _add_tables(section: Section, pools: list[Pool]) -> None:
    main = _main_split(section)
    if (
        section.name in ("tables", NO_PRESET)
        and tables.one_for_each_method(pools)
        and pools[0].kind == "simulated"
    ):
        for metric in ("mse", "mae"):
            whole = tables.paper_table(pools, metric, expect_all=section.name == "tables")
            section.tables += [whole, tables.beside_paper(pools, metric)]
    else:
        if _compares_models(pools):
            section.tables.append(rankings.leaderboard(pools))
        section.tables.append(tables.comparison(pools, main))
    others = dict.fromkeys(split for pool in pools for split in pool.splits if split != main)
    section.details += [rankings.merit_table(pools), *(tables.comparison(pools, split) for split in others)]


def _add_figures(section: Section, pools: list[Pool], fetch: Fetch) -> None:
    if len(pools) > curves.MOST_LINES and _compares_models(pools):  # Those on other phantoms give way.
        pools = max(grouped(pools, lambda pool: pool.test), key=len)
    few = 0 < len(pools) <= curves.MOST_LINES
    swept = {name: curves.families(pools, name) for name in varying([pool.settings for pool in pools])}
    swept = {name: groups for name, groups in swept.items() if groups}
    for name in sorted(swept, key=lambda name: len(swept[name]))[:_MOST_CURVES]:
        step = -(-len(swept[name]) // curves.MOST_LINES)
        section.draw(f"against_{name}", curves.against_setting(swept[name][::step], name))
    if (
        few
        and len(tables.all_levels(pools)) > 1
        and not (swept and len(pools) > 10 and not _compares_models(pools))
    ):
        section.draw("noise", curves.error_against_noise(pools))
    if few and _compares_models(pools):
        section.draw("time", curves.error_against_time(pools))
    if section.name not in ("choose_k", "fixed_width", "variable_width"):
        for alike in grouped(pools, lambda pool: pool.settings["data"]):
            for ending, figure in image_grids(alike, _main_split(section), fetch).items():
                section.draw(f"images{ending}", figure)


def _add_measured(section: Section, pools: list[Pool], fetch: Fetch) -> None:
    found = rankings.measured_tables(pools)
    section.tables += found[:1]
    section.details += found[1:]
    if not pools[0].is_format_1:
        for ending, figure in image_grids(pools, "test", fetch).items():
            section.draw(f"images_{pools[0].settings['data']}{ending}", figure)
        return
    for run in {run.run_id: run for pool in pools for run in pool.runs[:1]}.values():
        for name in run.pictures:
            if png := artifact(fetch, run, f"{name}.png"):
                section.pictures.append(Picture(file_name(f"{section.name}_{name}_{run.run_id[:6]}"), png))
