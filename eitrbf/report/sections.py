"""One section of the report for each experiment. What it shows follows from what its runs vary."""

import io
import re
from dataclasses import dataclass, field

from matplotlib.figure import Figure

from eitrbf.experiment.record import NO_PRESET
from eitrbf.report import curves, tables
from eitrbf.report.grids import Fetch, artifact, image_grid
from eitrbf.report.labels import varying
from eitrbf.report.pooling import Pool
from eitrbf.report.table import Table

TITLES = {
    NO_PRESET: "Your sweeps",
    "tables": "The five methods (Tables 1 and 2, Fig. 6)",
    "choose_k": "The number of centres (Fig. 3)",
    "cross_noise": "Across noise levels (Fig. 4)",
    "three_inclusions": "Three inclusions (Fig. 5)",
    "fixed_width": "The value of the fixed width",
    "lambda_path": "The weight of each penalty",
    "auto_lambda": "The five methods with λ chosen on held-out data",
    "ellipses": "Ellipses",
    "leaderboard": "Leaderboard",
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

    def draw(self, name: str, figure: Figure | None) -> None:
        if figure is not None:
            png, pdf = io.BytesIO(), io.BytesIO()
            figure.savefig(png, format="png", dpi=160)
            figure.set_layout_engine("none")  # The first save settled the layout.
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
            self.pictures.append(Picture(file_name(f"{self.name}_{name}"), png.getvalue(), pdf.getvalue()))


def file_name(text: str) -> str:
    return re.sub(r"[^\w\-]", "_", text)[:100]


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
        if simulated := [pool for pool in members if pool.levels]:
            _add_tables(section, simulated)
            _add_figures(section, [pool for pool in simulated if pool.runs], fetch)
        for pool in members:
            if pool.runs and not pool.levels:
                _add_measured(section, pool, fetch)
        sections.append(section)
    return sections


def _main_split(section: Section) -> str:
    return "triple" if section.name == "three_inclusions" else "test"


def _compares_models(pools: list[Pool]) -> bool:
    return len({pool.settings["model"] for pool in pools}) > 1 or any(
        pool.settings["data.shifted"] for pool in pools
    )


def _add_tables(section: Section, pools: list[Pool]) -> None:
    main = _main_split(section)
    if section.name in ("tables", NO_PRESET) and tables.one_for_each_method(pools):
        for metric in ("mse", "mae"):
            whole = tables.paper_table(pools, metric, expect_all=section.name == "tables")
            section.tables += [whole, tables.beside_paper(pools, metric)]
    else:
        section.tables += [tables.leaderboard(pools)] * _compares_models(pools) + [
            tables.comparison(pools, main)
        ]
    others = dict.fromkeys(split for pool in pools for split in pool.splits if split != main)
    section.details += [tables.merit_table(pools), *(tables.comparison(pools, split) for split in others)]


def _add_figures(section: Section, pools: list[Pool], fetch: Fetch) -> None:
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
    if section.name not in ("choose_k", "fixed_width"):
        section.draw("images", image_grid(pools, _main_split(section), fetch))


def _add_measured(section: Section, pool: Pool, fetch: Fetch) -> None:
    section.tables += [tables.measured_table(pool)] * bool(pool.splits)
    run = pool.runs[0]
    for name in run.pictures:
        if png := artifact(fetch, run, f"{name}.png"):
            section.pictures.append(Picture(file_name(f"{section.name}_{name}_{run.run_id[:6]}"), png))
