import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real footage, ground truth and weights."""
    folder = os.environ.get("UHDN_TEST_DATA", "")
    if not folder or not Path(folder).is_dir():
        pytest.skip("UHDN_TEST_DATA names no folder of real data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def raft_weights(data):
    return data / "models" / "raft_large_sintel.pth"
