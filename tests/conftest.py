import os
import shutil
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


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """No test finds the user's weights or caches, or downloads anything."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("UHDN_RAFT_WEIGHTS", raising=False)
        patch.setenv("UHDN_RAFT_URL", (home / "absent-00000000.pth").as_uri())
        patch.setenv("TORCH_HOME", str(home / "torch"))
        patch.setenv("XDG_CACHE_HOME", str(home / "cache"))
        yield


@pytest.fixture(scope="session")
def untrained_raft(tmp_path_factory):
    """Seeded RAFT-large weights that know nothing, for tests that need no real data."""
    import torch
    from torchvision.models.optical_flow import raft_large

    with torch.random.fork_rng():
        torch.manual_seed(0)
        state = raft_large().state_dict()
        for name, values in state.items():
            if name.endswith(("running_mean", "running_var", ".1.weight", ".1.bias")):
                values += 0.2 * torch.rand_like(values)
    path = tmp_path_factory.mktemp("weights") / "untrained.pth"
    torch.save(state, path)
    return path


@pytest.fixture(scope="session")
def _first_card(tmp_path_factory):
    from tests.building import write_card

    return write_card(tmp_path_factory.mktemp("shoot") / "card", seeds=[1, 2, 3])


@pytest.fixture
def card(_first_card, tmp_path):
    """A folder of three clips of two groups each, which move 12, 16 and 20 px."""
    return shutil.copytree(_first_card, tmp_path / "card")


@pytest.fixture(scope="session")
def unbroken(_first_card, tmp_path_factory):
    """The dataset that `card` gives. Tests must not change it."""
    from tests.building import build

    return build(_first_card, tmp_path_factory.mktemp("unbroken")).root
