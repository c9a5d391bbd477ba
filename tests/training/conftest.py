import pytest

from tests.made_up import made_up


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """24 crops of 32 px from 8 training clips. A frame's first pixel holds its number."""
    return made_up(tmp_path_factory.mktemp("training") / "dataset", size=32)
