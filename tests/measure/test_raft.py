import cv2
import numpy as np
import pytest
import torch
from torch.nn import functional as F
from torchvision.models.optical_flow import raft_large

from uhdn.demo.render import pan
from uhdn.measure.flow import estimators
from uhdn.measure.flow.correlation import Pyramid
from uhdn.measure.flow.estimators import Estimator
from uhdn.measure.flow.layers import InstanceNorm
from uhdn.measure.flow.raft import Raft, quick_flow
from uhdn.recipe import load_recipe
from uhdn.store.files import read_image

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def tensors(*pictures):
    return [torch.from_numpy(p.copy()).permute(2, 0, 1)[None] / 255 for p in pictures]


def moving(px, size=(160, 128), seed=1):
    return tuple(pan(seed, size=size, frames=2, px_per_frame=px))


def middlebury(data, name):
    return [read_image(data / f"middlebury/other-data/{name}/frame1{i}.png") for i in (0, 1)]


def stock(weights, first, second, iterations):
    """torchvision's flow, on frames padded to a size that it accepts."""
    model = raft_large().eval()
    model.load_state_dict(torch.load(weights))
    height, width = first.shape[-2:]
    padding = (0, max(-width % 8, 128 - width), 0, max(-height % 8, 128 - height))
    frames = [F.pad(frame * 2 - 1, padding, mode="replicate") for frame in (first, second)]
    with torch.no_grad():
        return model(*frames, num_flow_updates=iterations)[-1][..., :height, :width]


@pytest.mark.parametrize("size", [(160, 120), (203, 141), (50, 37)])
def test_it_is_torchvisions_network_at_any_size(untrained_raft, size):
    frames = tensors(*moving(5, size))
    expected = stock(untrained_raft, *frames, 3)
    assert expected.abs().mean() > 0.1
    assert (Raft.load(untrained_raft)(*frames, iterations=3) - expected).abs().max() < 0.01


def test_real_frames_give_torchvisions_flow(data, raft_weights):
    frames = tensors(*(frame[100:299, 200:503] for frame in middlebury(data, "Beanbags")))
    difference = Raft.load(raft_weights)(*frames) - stock(raft_weights, *frames, 12)
    assert difference.norm(dim=1).max() < 0.01


def test_the_default_path_finds_the_true_flow_of_rubberwhale(data, raft_weights):
    truth = cv2.readOpticalFlow(str(data / "flow/RubberWhale.flo"))
    estimator = Estimator.find(load_recipe().flow, raft_weights)
    [flow] = estimator([middlebury(data, "RubberWhale")], "cpu")
    known = (abs(truth) < 1e3).all(axis=2)
    assert np.linalg.norm(flow[known] - truth[known], axis=1).mean() < 0.3


def test_a_pair_stops_early_on_its_own_whatever_its_batch(raft_weights):
    model = Raft.load(raft_weights)
    steps = []
    model.step.register_forward_hook(lambda *_: steps.append(1))
    gentle = tensors(*moving(4))
    violent = tensors(moving(0, seed=2)[0], moving(0, seed=3)[0])
    alone = quick_flow([model], *gentle)
    assert len(steps) < 9
    assert alone[:, 0].mean() == pytest.approx(-4, rel=0.02)
    steps.clear()
    together = quick_flow([model], *map(torch.cat, zip(gentle, violent, strict=True)))
    assert len(steps) == 12
    assert (together[:1] - alone).abs().max() < 0.01


def test_only_a_pair_that_never_settles_is_measured_again_in_full_precision(raft_weights):
    rough, fine = Raft.load(raft_weights).half().float(), Raft.load(raft_weights)
    gentle = tensors(*moving(4))
    violent = tensors(moving(0, seed=2)[0], moving(0, seed=3)[0])
    frames = list(map(torch.cat, zip(gentle, violent, strict=True)))
    found, roughly = quick_flow([rough, fine], *frames), quick_flow([rough], *frames)
    assert torch.equal(found[0], roughly[0])
    assert torch.equal(found[1:], fine(*violent))
    assert (found[1] - roughly[1]).abs().max() > 0.1


def test_normalising_stays_precise_over_a_1080p_frames_half_million_cells():
    x = 3 + torch.randn(1, 16, 540, 960, generator=torch.Generator().manual_seed(0))
    found = InstanceNorm()(x.contiguous(memory_format=torch.channels_last))
    assert (found - F.instance_norm(x.double())).abs().max() < 5e-6


def test_the_gpus_dense_look_up_equals_the_cpus_sparse_one():
    generator = torch.Generator().manual_seed(0)
    features = torch.randn(2, 2, 16, 17, 23, generator=generator)
    dense, sparse = (Pyramid(*features, dense=flag) for flag in (True, False))
    points = torch.rand(2, 2, 17, 23, generator=generator) * 60 - 20
    for drift in (0, 0, 0.3, 50):
        torch.testing.assert_close(sparse.around(points + drift), dense.around(points + drift))


def test_a_batch_that_does_not_fit_is_halved(untrained_raft, monkeypatch):
    class Cramped(Raft):
        def estimate(self, first, second, *_, **__):
            if len(first) > 1:
                raise torch.OutOfMemoryError
            return first[:, :2], torch.tensor([True])

    monkeypatch.setattr(estimators, "_load", lambda *_: [Cramped.load(untrained_raft)])
    pairs = [(np.full((8, 8, 3), level, np.uint8),) * 2 for level in (0, 51, 255)]
    fields = Estimator.find(load_recipe().flow, untrained_raft)(pairs, "cpu")
    assert [field.mean() for field in fields] == pytest.approx([0, 0.2, 1])


@pytest.mark.parametrize("size", [(320, 180), (700, 20), (16, 16)])
def test_dis_gives_a_field_at_any_size(size):
    estimator = Estimator.find(load_recipe(settings={"flow.estimator": "dis"}).flow)
    [flow] = estimator([moving(2, size)], "cpu")
    assert flow.shape == (size[1], size[0], 2)
    assert min(size) < 100 or np.median(flow[..., 0]) == pytest.approx(-2, abs=0.1)


@cuda
def test_cuda_gives_the_cpus_flow(untrained_raft):
    frames = tensors(*moving(5, (203, 141)))
    model = Raft.load(untrained_raft)
    expected = model(*frames, iterations=3)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        found = model.cuda()(*(frame.cuda() for frame in frames), iterations=3)
    assert (found.cpu() - expected).abs().max() < 0.01


@cuda
def test_cudas_half_precision_batches_stay_in_tolerance(raft_weights):
    pairs = [moving(px, (640, 360), seed=px) for px in (4, 30, 60)]
    fields = Estimator.find(load_recipe().flow, raft_weights)(pairs, "cuda")
    assert [np.hypot(*f.T).mean() for f in fields] == pytest.approx([4, 30, 60], rel=0.02)
