import pytest
import torch

from uhdn.model import build_model, save_weights


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    """An untrained network, which cross-fades."""
    torch.manual_seed(0)
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    save_weights(build_model("tiny"), path)
    return path


class StandIn:
    """A network whose answer is known, and free. It records what it was asked."""

    def __init__(self):
        self.predict = lambda first, last, time: torch.lerp(first, last, time)
        self.calls = []

    def between(self, first, last, times, *, flow_scale):
        self.calls.append((first, last, list(times), flow_scale))
        return (self.predict(first, last, time) for time in times)


@pytest.fixture
def network(monkeypatch):
    stand_in = StandIn()
    monkeypatch.setattr("uhdn.inference.predictor.load_model", lambda *_, **__: stand_in)
    monkeypatch.setattr("uhdn.inference.predictor.pick_device", lambda _: "cpu")
    return stand_in
