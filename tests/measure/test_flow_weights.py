import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import torch
from torchvision.models.optical_flow import Raft_Large_Weights, raft_small

from uhdn.errors import UhdnError
from uhdn.measure.flow import weights
from uhdn.measure.flow.raft import Raft
from uhdn.measure.flow.weights import find_weights

BOTH_WAYS = r"(?s)--flow-weights FILE.*flow\.estimator=dis"


@pytest.fixture
def served(tmp_path, untrained_raft, monkeypatch):
    """The file that a local server offers as the default weights."""
    content = untrained_raft.read_bytes()
    file = tmp_path / f"raft-{hashlib.sha256(content).hexdigest()[:8]}.pth"
    file.write_bytes(content)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as web:
        threading.Thread(target=web.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("UHDN_RAFT_URL", f"http://127.0.0.1:{web.server_port}/{file.name}")
        monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
        monkeypatch.setenv("no_proxy", "*")
        yield file
        web.shutdown()


def test_the_default_is_torchvisions():
    assert Raft_Large_Weights.DEFAULT.url == weights.URL


def test_weights_are_downloaded_once_into_torchs_own_cache(served, untrained_raft):
    path = find_weights()
    assert str(path.parent) == f"{torch.hub.get_dir()}/checkpoints"
    served.unlink()
    assert find_weights().read_bytes() == untrained_raft.read_bytes()


@pytest.mark.parametrize("fault", ["absent", "cut short"])
def test_a_failed_download_names_both_ways_on_and_leaves_nothing(served, fault, tmp_path):
    served.unlink() if fault == "absent" else served.write_bytes(served.read_bytes()[:-9])
    with pytest.raises(UhdnError, match=BOTH_WAYS):
        find_weights()
    assert not list(tmp_path.glob("torch/**/*.pth"))


def test_the_option_beats_the_environment(untrained_raft, monkeypatch):
    monkeypatch.setenv("UHDN_RAFT_WEIGHTS", "nowhere.pth")
    assert find_weights(untrained_raft) == untrained_raft
    with pytest.raises(UhdnError, match=r"nowhere\.pth"):
        find_weights()


def test_files_that_are_not_the_weights_are_refused(tmp_path, untrained_raft):
    torch.save(raft_small().state_dict(), tmp_path / "small.pth")
    (tmp_path / "cut.pth").write_bytes(untrained_raft.read_bytes()[:500_000])
    (tmp_path / "page.pth").write_text("<html>Not found</html>")
    for name in ("small.pth", "cut.pth", "page.pth"):
        for load in (find_weights, Raft.load):
            with pytest.raises(UhdnError, match=BOTH_WAYS):
                load(tmp_path / name)
