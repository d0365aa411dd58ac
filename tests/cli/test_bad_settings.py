import socket
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from eitrbf import InputError, RBFRegressor, evaluate, load_model, simulate, skip_protocol
from eitrbf.cli.config import Composer
from eitrbf.cli.overrides import combinations, parse
from eitrbf.models.paper import NetworkKeys
from eitrbf.tracking.database import create_database

COMPOSER = Composer()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("reg=none,ridge", "reg='ridge' should be 'none', 'tikhonov'"),
        ("reg=null", "reg=None"),
        ("lamm=1", "Did you mean lam?"),
        ("+lamm=1", "Did you mean lam?"),
        ("electrodes=8", "Did you mean data.electrodes?"),
        ("+data.colour=1", "data.colour=1 is not a setting"),
        ("model=rbff", "Did you mean rbf?"),
        ("experiment=table", "Did you mean tables?"),
        ("hydra/launcher=jobs", "joblib"),
        ("k=300,8001", "above the number of training samples"),
        ("k=2.5", "k=2.5"),
        ("k=true", "k=True"),
        ("lam=-1", "lam=-1"),
        ("lam=nan", "lam=nan"),
        ("lam=inf", "lam=inf"),
        ("noise=4", "4% is 0.04"),
        ("test_noise=[]", "test_noise"),
        ("seed=-1", "seed=-1"),
        ("seed=range(1000000)", "100,000 runs at most"),
        ("data.radius=[0.3,0.1]", "lower end"),
        ("data.electrode_width=30", "would touch"),
        ("data.drive_skip=15", "14 at most"),
        ("data=thorax data.shifted=[displaced]", "fixed mesh"),
        ("data=thorax data.radius=[0.25,0.35]", "do not fit in the body"),
        ("data=tank data.outline=nowhere.csv", "data.outline=nowhere.csv is not a file"),
        ("data=chest model=shape_fit", "a chest holds none"),
        ("data.train=100000000", "GB of memory"),
        ("data.train=900000 k=900000", "GB of memory"),
        ("data.test=100000000 seed=range(100)", "GB of disk"),
        ("model=mlp model.epochs=0", "model.epochs=0"),
        ("model._target_=nowhere.Model", "cannot import _target_ nowhere.Model"),
        ("model=mean model._target_=collections.Counter", "fit and predict"),
        ("data=tank,chest model=shape_fit", "model=shape_fit cannot run on data=chest: it fits objects"),
        ("model=shape_fit model.average=false model.steps=9", "model.steps has no effect"),
        ("model=shape_fit model@model.start=limit", "its start must be a method"),
        ("model=limit model.splits=[test,tripel]", "no split tripel"),
        ("data=tank noise_kind=relative", "noise_kind can have no effect on data=tank"),
        ("data=paper,tank data.pth=x", "data.pth is not a setting"),
        ("data=tank data.electrode_width=30", "in degrees"),
        ("experiment=kit4", "data.path is needed"),
        ("hydra.launcher.n_jobs=2", "hydra/launcher=joblib"),
        ("hydra.job.chdir=true", "not supported"),
        ("hydra.verbose=true,false", "take one value"),
        ("model=glob(zebra*)", "matches no file"),
        ("k=glob(*)", "matches no file"),
        ("+tags.out=${hydra:runtime.output_dir}", "HydraConfig.get().runtime.output_dir"),
        ("seed=0,1 runs_dir=${seed}x", "one runs_dir"),
        ("reg=é", "cannot read"),
        ("tikhonov", "key=value"),
        ("~reg", "reg"),
        ("--config-dir nowhere", "not a folder"),
    ],
)
def test_bad_settings_stop_before_any_work(eitrbf, words, cause):
    assert cause in eitrbf("run", "-m", *words.split(), code=2)
    assert not list(Path().iterdir())


_KEYS = st.sampled_from(
    [
        "k",
        "lam",
        "data",
        "data.radius",
        "model",
        "+x",
        "~k",
        "test_noise",
        "tags",
        "name",
        "+model.a",
        "hydra.x",
    ]
)


@given(st.lists(st.builds("{}={}".format, _KEYS, st.text("01-.e,[]{}:'\\$() nulk", max_size=7)), max_size=2))
@example(["k=range(0,1,0)"])
@example(["name=${x}"])
@example(["tags={a:{b:1}}"])
def test_any_words_give_settings_or_a_message(words):
    try:
        found = [COMPOSER.settings(overrides).seed for overrides in combinations(COMPOSER.axes(words))]
    except InputError as error:
        assert str(error)
    else:
        assert set(found) == {0}


@given(
    st.text(st.characters(exclude_categories=["Cs"]), min_size=1).filter(lambda text: text[0] not in "'\"")
)
@example("a\\'b\\")
def test_paths_are_taken_as_typed(text):
    assert parse(f"runs_dir={text}").value() == text


@given(st.text("a \\${}:,'?é", min_size=1).filter(lambda text: text[0] != "'" and text != "???"))
@example("${oc.env:HOME}")
@example("'tis \\${x")
def test_names_are_taken_as_typed(text):
    assert COMPOSER.settings([f"name={text}"]).name == text


def test_a_folder_that_cannot_be_used(eitrbf):
    Path("file").touch()
    assert "cannot write to runs_dir" in eitrbf("run", "data=smoke", "runs_dir=file/runs", code=2)
    assert "cannot write to report" in eitrbf("run", "data=smoke", "report=file", code=2)
    for command in (["export", "--out", "out"], ["ui"]):
        assert "holds no runs" in eitrbf(*command, code=2)
    Path("runs").mkdir()
    Path("runs/mlflow.db").write_text("not a database, but long enough to be looked at" * 9)
    assert "not a database" in eitrbf("run", "data=smoke", code=2)


def test_a_tracking_server_that_is_down(eitrbf, monkeypatch):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{ours.getsockname()[1]}")
        printed = eitrbf("run", "data=smoke", code=2)
    assert "does not answer" in printed
    assert "secret" not in printed


@pytest.mark.parametrize(
    ("address", "advice"),
    [
        ("sqlite:///mlflwo.db", "no MLflow store"),
        ("sqlite:///typo/mlflow.db", "no MLflow store"),
        ("127.0.0.1:5000", "write http://127.0.0.1:5000"),
        ("mlflow.db", "write sqlite:///mlflow.db"),
        ("mysql+pymysql://me:secret@/runs?unix_socket=nowhere", "pip install pymysql"),
    ],
)
def test_a_wrong_address_gets_advice_and_makes_no_store(eitrbf, monkeypatch, address, advice):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    printed = eitrbf("export", "--out", "out", code=2)
    assert advice in printed
    assert "secret" not in printed
    assert not list(Path().iterdir())


@pytest.mark.parametrize("lacks_a_table", [False, True])
def test_a_store_from_a_newer_mlflow(eitrbf, lacks_a_table):
    Path("runs").mkdir()
    create_database(Path("runs/mlflow.db"))
    with closing(sqlite3.connect("runs/mlflow.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = 'f00d0f7e3f47'")
        if lacks_a_table:  # MLflow then tries to migrate it.
            database.execute("DROP TABLE input_tags")
    printed = eitrbf("export", "--out", "out", code=2)
    assert "newer MLflow" in printed
    assert "db upgrade" not in printed


def test_the_yaml_files_and_the_python_defaults_agree():
    settings = COMPOSER.settings([])
    assert (
        settings.model_dump(include=set(NetworkKeys.model_fields)).items()
        <= RBFRegressor().get_params().items()
    )


@pytest.mark.parametrize(
    "attempt",
    [
        lambda smoke: smoke.frames("tset"),
        lambda smoke: smoke.frames("test", noise=4),
        lambda smoke: smoke.training_frames(noise=float("nan")),
        lambda smoke: simulate(["data=smoke"]),
        lambda smoke: simulate("seed=0,1"),
        lambda smoke: evaluate(RBFRegressor, smoke),
        lambda smoke: evaluate(RBFRegressor(), smoke, test_noise=[-1]),
        lambda smoke: skip_protocol(16.0),
        lambda smoke: load_model("no such run"),
    ],
)
def test_python_functions_refuse_bad_input_too(smoke, attempt):
    with pytest.raises(InputError):
        attempt(smoke)
