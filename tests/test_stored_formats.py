"""Files in each released format must open, whatever the code has become. Never write these files again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from eitrbf import load_model
from eitrbf.experiment.record import Record
from eitrbf.report.export import write_report

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/models/*.npz")), ids=lambda path: f"{path.parts[-3]}-{path.stem}"
)
def test_a_stored_model_gives_the_images_that_it_gave(path):
    answers = np.load(path.parents[1] / "answers.npz")
    np.testing.assert_allclose(load_model(path).predict(answers["frames"]), answers[path.stem], atol=1e-3)


@pytest.mark.parametrize("folder", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def test_a_stored_run_exports(folder, tmp_path):
    record = Record.from_bytes((folder / Record.FILE).read_bytes(), run_id="1", presets={"custom": ""})
    write_report([record], lambda _, name: (folder / name).read_bytes(), tmp_path)
    assert pd.read_csv(tmp_path / "results.csv").mse.tolist() == pytest.approx(
        [row["mse"] for row in record.scores]
    )
    assert (tmp_path / "figures/custom_images.png").exists()
