"""What every file in conf/model must do."""

import io
import json

import numpy as np
import pytest
from sklearn.base import clone

from eitrbf import InputError, evaluate, load_model, simulate
from eitrbf.defaults import CONF
from eitrbf.saved.model import load

QUICK = {"mlp": ["model.epochs=15", "model.hidden=[64]"], "tv": ["model.iterations=3"]}
QUICK["mlp_symmetric"] = QUICK["mlp"]
QUICK["unet"] = QUICK["fc_unet"] = ["model.epochs=4", "model.channels=8", "model.batch=16"]
NO_METHODS = {"limit", "predictions"}


def mse_over_constant(result):
    (row,) = [row for row in result.scores if row["split"] == "test"]
    return row["mse"] / row["constant_mse"]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.torch] if name.endswith("unet") else [])
        for name in sorted({path.stem for path in CONF.glob("model/*.yaml")} - NO_METHODS)
    ],
)
def test_contract(smoke, configured, name):
    model, frames = configured(name, *QUICK.get(name, [])), smoke.frames("test", 0.02)[:4]
    twin = clone(model)
    result = evaluate(model, smoke, test_noise=[0.02], subset=12)
    assert (
        mse_over_constant(result) == pytest.approx(1) if name == "mean" else mse_over_constant(result) < 0.9
    )
    assert min(result.facts["time/fit"], result.facts["time/frame"]) > 0

    images = model.predict(frames)
    np.testing.assert_allclose(model.predict(frames[2:3])[0], images[2], atol=2e-3)
    if name != "tv":  # It is slow, and has no random step of its own.
        evaluate(twin, smoke, test_noise=[0.02], subset=1)
        np.testing.assert_array_equal(twin.predict(frames), images)
    with pytest.raises(ValueError, match="NaN"):
        model.predict(frames * np.nan)

    result.model.save(file := io.BytesIO())
    np.testing.assert_allclose(load(file).predict(1000 * frames), images, atol=1e-6)


@pytest.mark.parametrize(
    "overrides",
    [
        ["data=thorax"],
        ["data=electrodes8", "normalize=false"],
        ["data=electrodes32"],
        ["data=opposite", "noise_kind=relative"],
        ["data=skip4", "data.rotating=true"],
    ],
    ids=" ".join,
)
def test_other_set_ups(configured, overrides):
    dataset = simulate(*overrides, "data.train=400", "data.test=50", "data.triple=2")
    errors = {
        name: mse_over_constant(evaluate(configured(name), dataset, test_noise=[0.02], subset=50))
        for name in ("rbf_tuned", "noser", "bp")
    }
    assert errors["rbf_tuned"] < errors["noser"] < 0.8
    assert errors["bp"] < 1


def test_bad_model_files_are_named(smoke, configured, tmp_path):
    path = tmp_path / "model.npz"
    evaluate(configured("mean"), smoke, subset=1).model.save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    with pytest.raises(InputError, match=r"shape \(208,\)"):
        load_model(path).predict(np.ones(40))

    header = json.loads(arrays["header"].item())
    for changed, cause in [({"format": 99}, "upgrade"), ({"model": {"kind": "os:system"}}, "does not know")]:
        np.savez(path, **arrays | {"header": json.dumps(header | changed)})
        with pytest.raises(InputError, match=cause):
            load_model(path)
    np.savez(path, header=np.array([{}], dtype=object))
    for content in (
        path.read_bytes(),
        b"",
        b"text",
        whole[: len(whole) // 2],
        whole[:3000] + b"x" * 99 + whole[3099:],
    ):
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            load_model(path)
