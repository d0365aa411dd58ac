"""Users' models are kept with their code, and come back without running it unasked."""

import io
import shlex
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import skops.io
from sklearn.cluster import FeatureAgglomeration
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from eitrbf import InputError, Mesh, RBFRegressor, evaluate, load_model, simulate
from eitrbf.sources import code_behind

TINY = ["data=smoke", "data.train=120", "data.test=12", "data.triple=6", "data.image_rings=5"]
OWN_MODEL = """
from pathlib import Path

import mlflow
import numpy as np
from mpl_toolkits import axes_grid1  # Installed, though its package has no file.

from own_parts.solver import solve

Path("imported").touch()


class Linear:
    def __init__(self, weight=1e-3):
        self.weight = weight

    def fit(self, X, y):
        self.matrix = solve(X, y, self.weight)
        mlflow.log_metric("loss", self.weight, step=3)

    def predict(self, X):
        return X @ self.matrix


class Hooked(Linear):
    def save(self, folder):
        np.save(folder / "matrix.npy", self.matrix)

    @classmethod
    def load(cls, folder):
        model = cls()
        model.matrix = np.load(folder / "matrix.npy")
        return model


class Forgetful(Hooked):
    def save(self, folder):
        np.save(folder / "matrix.npy", 0 * self.matrix)


class Chatty(Linear):
    def __init__(self, weight):
        super().__init__(weight)
        mlflow.log_params({"built_with": weight, "seed": "mine"})
"""
SOLVER = """
import numpy as np


def solve(X, y, weight):
    return np.linalg.solve(X.T @ X + weight * np.eye(X.shape[1]), X.T @ y)
"""


@pytest.fixture(scope="module")
def tiny():
    return simulate(*TINY, "test_noise=[0]")


def forget_own_code():
    """As in another process."""
    for name in [name for name in sys.modules if name.startswith(("own_model", "own_parts"))]:
        del sys.modules[name]
    sys.path[:] = [folder for folder in sys.path if not folder.endswith(("mine", "source"))]
    code_behind.cache_clear()
    Path("imported").unlink(missing_ok=True)


@pytest.fixture
def run(eitrbf):
    files = {"own_model.py": OWN_MODEL, "own_parts/__init__.py": "", "own_parts/solver.py": SOLVER}
    for name in ("Linear", "Hooked", "Forgetful", "Chatty"):
        files[f"model/{name.lower()}.yaml"] = f"# Mine.\n_target_: own_model.{name}\nweight: 0.001\n"
    for name, text in files.items():
        Path("mine", name).parent.mkdir(parents=True, exist_ok=True)
        Path("mine", name).write_text(text)
    yield lambda *words: eitrbf("run", "--config-dir", "mine", *TINY, *words)
    forget_own_code()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(PCA(10), KernelRidge()),
        RandomForestRegressor(3),
        KNeighborsRegressor(algorithm="kd_tree"),
        MLPRegressor(max_iter=2),
        TransformedTargetRegressor(Ridge(), transformer=StandardScaler()),
        GridSearchCV(make_pipeline(StandardScaler(), RBFRegressor()), {"rbfregressor__b": [10, 20]}, cv=2),
        GridSearchCV(
            make_pipeline(FeatureAgglomeration(20), Ridge()), {}, cv=2, scoring="neg_mean_squared_error"
        ),
    ],
    ids=lambda model: type(model).__name__,
)
def test_scikit_learns_estimators_come_back(tiny, tmp_path, model):
    evaluate(model, tiny).model.save(tmp_path / "model.npz")
    frames = tiny.frames("test")
    np.testing.assert_allclose(
        load_model(tmp_path / "model.npz").predict(frames), model.predict(frames), atol=1e-7
    )


@pytest.mark.parametrize("name", ["linear", "hooked"])
def test_stored_code_runs_only_when_asked(eitrbf, run, tiny, name):
    run(f"model={name}")
    row = eitrbf.results().query("split == 'test'").iloc[0]

    def error(**options):
        images = load_model(row.run_id, **options).predict(tiny.frames("test"))
        return np.mean((images - tiny.splits["test"].images) ** 2)

    forget_own_code()
    with pytest.raises(InputError, match=r"would run the code of own_model.*trust"):
        error()
    assert not Path("imported").exists()
    sys.path.insert(0, str(Path("mine").absolute()))  # As for a script that was sent there with the model.
    with pytest.raises(InputError, match="trust"):
        error()
    assert not Path("imported").exists()
    assert error(config_dir="mine") == pytest.approx(row.mse)

    forget_own_code()
    Path("mine/own_model.py").write_text(OWN_MODEL.replace("X @ self.matrix", "0 * X @ self.matrix"))
    with pytest.raises(InputError, match="trust"):
        error(config_dir="mine")
    assert not Path("imported").exists()
    assert error(trust_code=True) == pytest.approx(row.mse)
    assert "own_model" not in sys.modules


@pytest.mark.parametrize("function", [np.load, shutil.rmtree, skops.io.load])
def test_a_file_cannot_name_any_function_it_likes(tiny, tmp_path, function):
    evaluate(Ridge(), tiny).model.save(path := tmp_path / "model.npz")
    arrays = dict(np.load(path))
    hostile = {"state/model.skops": skops.io.dumps(FunctionTransformer(function)), "loader.txt": ""}
    # An installed module does not pass for the user's own by being stored.
    hostile["source/shutil.py"] = Path(shutil.__file__).read_bytes()
    for loader in ("", "numpy.lib", "sklearn.linear_model.Ridge"):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name, content in (hostile | {"loader.txt": loader}).items():
                archive.writestr(name, content)
        np.savez(path, **arrays | {"model.predictor": np.frombuffer(buffer.getvalue(), np.uint8)})
        with pytest.raises(InputError, match="would run the code of"):
            load_model(path)


@pytest.mark.parametrize("decoy", ["shutil.csv", "shutil.py"])
def test_a_file_beside_the_model_does_not_vouch_for_an_installed_module(tiny, tmp_path, monkeypatch, decoy):
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    (tmp_path / decoy).write_text("1")
    evaluate(Ridge(), tiny).model.save(path := tmp_path / "model.npz")
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("state/model.skops", skops.io.dumps(FunctionTransformer(shutil.which)))
        archive.writestr("loader.txt", "")
        archive.writestr(f"source/{decoy}", "1")
    np.savez(path, **dict(np.load(path)) | {"model.predictor": np.frombuffer(buffer.getvalue(), np.uint8)})
    with pytest.raises(InputError, match="would run the code of"):
        load_model(path)


def test_two_classes_under_one_name_are_not_taken_for_older_code(eitrbf, run):
    classes = "sklearn.linear_model.Ridge,sklearn.kernel_ridge.KernelRidge"
    assert "older code" not in run("model=mean", f"model._target_={classes}")


def test_a_model_that_cannot_be_kept_is_still_scored(eitrbf, run, tiny):
    assert "saved copy gives other images" in run("model=forgetful")
    with pytest.raises(InputError, match="model_not_saved"):
        load_model(eitrbf.results().run_id[0])
    result = evaluate(make_pipeline(FunctionTransformer(lambda X: X), Ridge()), tiny)
    assert result.model.predict(tiny.frames("test")).shape == (12, 100)
    with pytest.raises(InputError, match="cannot be saved"):
        result.model.save("model.npz")


def test_what_a_model_logs_lands_in_its_own_run(eitrbf, run):
    run("model=linear,chatty", "model.weight=0.5,2.5")
    client = eitrbf.store().client
    for row in eitrbf.results().drop_duplicates("run_id").to_dict("records"):
        (point,) = client.get_metric_history(row["run_id"], "loss")
        assert (point.value, point.step) == (row["model.weight"], 3)
        logged = client.get_run(row["run_id"]).data.params
        assert logged.get("built_with") == (str(point.value) if row["model"] == "chatty" else None)
        assert logged.get("eitrbf.seed", logged["seed"]) == "0"
    assert len(client.search_runs([each.experiment_id for each in client.search_experiments()])) == 4
    assert sorted(path.name for path in Path().iterdir()) == ["imported", "mine", "runs"]


def test_a_run_keeps_all_that_makes_it_again(eitrbf, run):
    run("experiment=lambda_path", "model=hooked", "model.weight=0.1,0.2", "seed=3,4")
    wanted = eitrbf.results().query("seed == 4 and `model.weight` == 0.2")
    kept = Path(f"runs/artifacts/{wanted.run_id.iloc[0]}/artifacts")
    assert (kept / "source/model/hooked.yaml").read_text().startswith("# Mine.")
    assert f"numpy=={np.__version__}" in (kept / "requirements.txt").read_text().split()
    assert "mlflow" in (kept / "requirements.txt").read_text()

    shutil.rmtree("mine")
    forget_own_code()
    shutil.copytree(kept / "source", "mine")
    eitrbf(*shlex.split((kept / "command.txt").read_text())[1:], "runs_dir=again")
    assert eitrbf.results("again").mse.tolist() == wanted.mse.tolist()


def test_a_users_model_images_a_tank(eitrbf, run, lab):
    np.savetxt("empty.csv", lab.frame())
    np.savetxt("rod.csv", lab.frame(lab.METAL))
    command = ["reconstruct", "rod.csv", "--reference", "empty.csv", "--out", "out"]

    def assert_shows_the_rod(*words):
        printed = eitrbf(*command, *words)
        with np.load("out/conductivity.npz") as saved:
            place = lab.centre(Mesh(saved["nodes"], saved["triangles"]), saved["conductivity"][0], 1)
        np.testing.assert_allclose(place, lab.METAL[:2], atol=0.1)
        return printed

    method = ["--method", "hooked", "--config-dir", "mine", "--set", "data.train=600"]
    assert "Fitting hooked" in assert_shows_the_rod(*method)
    assert "Fitting" not in assert_shows_the_rod(*method)
    assert not list(Path().glob("ml*"))

    eitrbf("run", "--config-dir", "mine", "model=hooked", "data=tank", "data.train=600", "data.test=2")
    run_id = eitrbf.results().run_id[0]
    forget_own_code()
    assert "--trust-code" in eitrbf(*command, "--model", run_id, code=2)
    assert_shows_the_rod("--model", run_id, "--trust-code")
