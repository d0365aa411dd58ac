import pandas as pd
import pytest

from eitrbf import RBFRegressor, evaluate
from eitrbf.report.paper import NAMES, published


@pytest.mark.parametrize("reg", NAMES)
def test_we_are_near_the_papers_tables(paper_data, reg):
    factor = 3.5 if reg == "none" else 2
    rows = [
        row
        for row in evaluate(RBFRegressor(reg=reg), paper_data, subset=2000).scores
        if row["split"] == "test"
    ]
    assert len(rows) == 6
    for row in rows:
        for metric in ("mse", "mae"):
            assert 1 / factor < row[metric] / published(metric, reg, row["test_noise"]) < factor


def test_we_quote_the_paper_rightly(outside_data):
    for row in pd.read_csv(outside_data / "paper_tables.csv").itertuples():
        assert [published(metric, row.reg, row.test_noise) for metric in ("mse", "mae")] == pytest.approx(
            [row.mse, row.mae]
        )
