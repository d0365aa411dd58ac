import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from eitrbf.physics.empty_disc import empty_disc


@pytest.fixture(scope="module", autouse=True)
def one_blas_thread():
    """As in a run. On a busy machine, BLAS threads make these small solves ten times slower."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture(scope="session")
def tank():
    return empty_disc(5.625, np.zeros(32))
