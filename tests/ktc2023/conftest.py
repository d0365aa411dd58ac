import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from eitrbf.data.ktc2023.holdout import write_holdout
from eitrbf.data.ktc2023.tank import empty_tank


@pytest.fixture(scope="module", autouse=True)
def one_blas_thread():
    """As in a run. On a busy machine, BLAS threads make these small solves ten times slower."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture(scope="session")
def tank():
    return empty_tank(5.625, np.zeros(32))


@pytest.fixture(scope="module")
def holdout(tmp_path_factory):
    """Two simulated targets at level 7, in the evaluation layout."""
    folder = tmp_path_factory.mktemp("holdout")
    write_holdout(folder, (7,), targets=2, seed=1, rings=64)
    return folder
