"""The manual's examples. The pages on measured data have tests of their own."""

import re
import runpy
import shlex
from pathlib import Path

import pandas as pd
import pytest

from eitrbf import load_model

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def commands(page, language="sh"):
    lines = (
        line.replace("python run.py", "eitrbf run")
        for block in blocks(page, language)
        for line in block.splitlines()
    )
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("eitrbf ")]


@pytest.fixture
def own_files(eitrbf):
    pages = ROOT / "docs/own-method.md", ROOT / "docs/comparing.md"
    for block in (block for page in pages for block in blocks(page, "(?:python|yaml)")):
        path = Path(block.splitlines()[0].removeprefix("# "))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(block)


def test_the_python_api_page(eitrbf):
    eitrbf("run", "data=smoke", "model=noser")
    names = {}
    for block in blocks(ROOT / "docs/python-api.md", "python"):
        exec(block, names)
    assert {"ssim", "phantom"} <= set(names["each"])
    assert names["images"].shape == (100, 576)


def test_your_own_method(eitrbf, own_files):
    for words in commands(ROOT / "docs/own-method.md"):
        if "model.path=images.npz" in words:
            runpy.run_path("elsewhere.py")
        is_large = words[0] == "run" and "--config-dir" in words
        eitrbf(*words, *(["data=smoke", "data.image_rings=6", "test_noise=[0.04]"] if is_large else []))
    results = eitrbf.results().query("split == 'test'")
    assert (results.mse < results.constant_mse).groupby(results.model).any().all()
    assert load_model(results.query("model == 'nearest'").run_id.iloc[0]).mesh.areas.size == 144
    table = pd.read_csv("report/comparison.csv").set_index("Method")
    assert table.loc["pca_ridge noise=0.04", "4% 95% high"] < table.loc["pca_ridge noise=0.04", "Constant"]
    assert Path("smoke.mat").exists()


def test_a_results_section_from_the_manual(eitrbf, own_files, kit4_folder):
    small = ["data.train=100", "data.image_rings=6", "seed=0,1"]
    for words in commands(ROOT / "docs/comparing.md", "(?:sh|console)"):
        if words[0] == "run":
            words = [word.replace("=DIR", f"={kit4_folder}").replace("20,40,80", "20,80") for word in words]
            words += (
                small
                if "data=kit4" in words
                else [*small, "data.test=8", "data.triple=2", "test_noise=[0,0.04]"]
            )
        assert "warning" not in eitrbf(*words)
    section = Path("report/section.tex").read_text()
    assert section.count(r"\begin{table}") == section.count("ranks first of 4 methods") == 3
    for data in ("paper", "tank", "kit4"):
        assert pd.read_csv(f"report/{data}.csv").Method.tolist() == ["NOSER", "GREIT", "RBF", "Proposed"]


def test_every_sweep_in_the_manual_passes_the_checks(eitrbf, own_files, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("eitrbf.cli.launch.launch", stop)
    Path("mine/experiment").mkdir()
    Path("mine/experiment/own.yaml").write_text(blocks(ROOT / "docs/settings.md", "yaml")[0])
    sweeps = dict.fromkeys(
        tuple(word.replace("seed=0,1,2,3,4", "seed=4") for word in words)
        for page in PAGES
        for words in commands(page)
        if words[0] == "run" and not re.search(r"\.path|unet", str(words))
    )
    for words in [*sweeps, ["run", "--config-dir", "mine", "experiment=own"]]:
        assert "Interrupted" in eitrbf(*words, code=130)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


@pytest.mark.torch
def test_the_pytorch_example(eitrbf, own_files):
    (words,) = [
        words for words in commands(ROOT / "docs/own-method.md", "console") if "model.epochs=5" in words
    ]
    assert "warning" not in eitrbf(*words, "model.channels=4")
    results = eitrbf.results().query("split == 'test' and model == 'deeper'")
    assert (results.mse < results.constant_mse).all()
    assert type(load_model(results.run_id.iloc[0]).predictor.estimator).__name__ == "Deeper"
