import pytest


@pytest.fixture(scope="session")
def tank_runs(tmp_path_factory):
    """One folder for all tests, so that the network is trained once."""
    return tmp_path_factory.mktemp("tank") / "runs"
