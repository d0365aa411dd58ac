"""What users of Hydra expect of it."""

import json
import re
from pathlib import Path

import pytest
from hydra import compose, initialize_config_dir
from hydra.core.plugins import Plugins
from hydra.plugins.launcher import Launcher

from eitrbf import simulate
from eitrbf.cli.config import Composer
from eitrbf.defaults import CONF
from eitrbf.tracking.reading import read_records

TINY = ["data=smoke", "data.train=40", "data.test=4", "data.triple=2", "data.image_rings=3", "test_noise=[0]"]
TALKER = """
import logging, os
from pathlib import Path
from hydra.experimental.callback import Callback
from sklearn.linear_model import Ridge

log = logging.getLogger(__name__)

class Talker(Ridge):
    def fit(self, X, y):
        log.info("X is %s", os.environ.get("X"))
        log.debug("in detail")
        return super().fit(X, y)

class Diary(Callback):
    pass

def note(event):
    def write(self, config, **_):
        with Path("events.txt").open("a") as file:
            print(event, file=file)
    return write

for scope in ("run", "multirun", "job"):
    for moment in ("start", "end"):
        setattr(Diary, f"on_{scope}_{moment}", note(f"{scope}_{moment}"))
"""


@pytest.fixture
def talker(eitrbf):
    Path("model").mkdir()
    Path("talker.py").write_text(TALKER)
    Path("model/talker.yaml").write_text("_target_: talker.Talker\nalpha: 1\n")
    return ["run", *TINY, "--config-dir", ".", "model=talker", "+hydra.callbacks.diary._target_=talker.Diary"]


def test_one_run_has_its_folder_environment_log_and_callbacks(eitrbf, talker):
    printed = eitrbf(*talker, "hydra.run.dir=here", "+hydra.job.env_set.X=1")
    assert "X is 1" in printed
    assert "in detail" not in printed
    assert "alpha: 1" in Path("here/.hydra/config.yaml").read_text()
    assert "X is 1" in next(Path("runs").glob("artifacts/*/artifacts/log.txt")).read_text()
    assert Path("events.txt").read_text().split() == ["run_start", "job_start", "job_end", "run_end"]


def test_a_sweep_has_its_folders_verbosity_and_callbacks(eitrbf, talker):
    printed = eitrbf(*talker, "model.alpha=1,2", "hydra.sweep.dir=there", "hydra.verbose=talker")
    assert printed.count("in detail") == 2
    assert "alpha: 2" in Path("there/1/.hydra/config.yaml").read_text()
    jobs = ["job_start", "job_end"] * 2
    assert Path("events.txt").read_text().split() == ["multirun_start", *jobs, "multirun_end"]


def test_globs_and_resolvers(eitrbf):
    tags = ["+tags.when=${now:%Y-%f}", "+tags.which=${hydra:runtime.choices.model}"]
    eitrbf("run", *TINY, "model=glob([mea*,nos*])", *tags, "runs_dir=runs-${now:%f}")
    (folder,) = Path().glob("runs-*")
    first, second = (record.tags for record in read_records(eitrbf.store(folder)))
    assert (first["which"], second["which"]) == ("mean", "noser")
    assert first["when"] == second["when"]
    assert re.fullmatch(r"\d{4}-\d{6}", first["when"])


def test_a_slurm_job_can_compose_its_config(eitrbf, monkeypatch):
    composed = []

    def launch(self, jobs, initial_job_idx):
        """The first step of each job, once it has left the queue."""
        composed.extend(self.hydra_context.config_loader.load_sweep_config(self.config, job) for job in jobs)
        raise KeyboardInterrupt

    (launcher,) = [each for each in Plugins.instance().discover(Launcher) if each.__name__ == "SlurmLauncher"]
    monkeypatch.setattr(launcher, "launch", launch)
    slurm = ["hydra/launcher=submitit_slurm", "+hydra.launcher.additional_parameters.qos=low"]
    eitrbf("run", *TINY, "seed=0,1", *slurm, "name=${x", code=130)
    assert [(job.seed, job.hydra.launcher.additional_parameters.qos) for job in composed] == [
        (0, "low"),
        (1, "low"),
    ]


@pytest.mark.parametrize(
    "words",
    [["lam=1e-3", "test_noise=[0,0.1]", "k=null"], ["model=mlp", "model.hidden=[3]", "+tags.a=b", "seed=2"]],
)
def test_our_shortcut_gives_what_hydra_composes(words):
    with initialize_config_dir(str(CONF), version_base="1.3"):
        assert Composer().job_config(words) == compose("config", words)


def test_a_program_with_its_own_hydra_keeps_it(tmp_path):
    (tmp_path / "theirs.yaml").write_text(json.dumps({"answer": 42}))
    with initialize_config_dir(str(tmp_path), version_base="1.3"):
        assert simulate(*TINY).splits["test"].size == 4
        assert compose("theirs").answer == 42
