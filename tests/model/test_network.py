import pytest
import torch
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

from tests.model.networks import frames, stirred
from uhdn.errors import UhdnError
from uhdn.model import attention_maps, build_model, strips
from uhdn.model.network import default_flow_scale
from uhdn.model.precision import autocast

ABLATIONS = [{"oam": False}, {"mcm": False}, {"window": 1}, {"window": 3}, {"attention": "cross"}]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def millions(*modules):
    return sum(weight.numel() for module in modules for weight in module.parameters()) / 1e6


def test_sizes_are_those_of_table_8():
    with torch.device("meta"):
        paper, small = build_model("paper"), build_model("small")
    assert round(millions(paper), 2) == 29.87
    assert round(millions(small), 1) == 5.8
    for stage, published in ((paper.fine_stage, 0.46), (paper.coarse_stage, 1.84)):
        for name in ("l_att", "g_att"):
            branches = [block.raim.branches[name] for block in stage.blocks]
            assert round(millions(*branches), 2) == published


def test_every_parameter_gets_a_gradient_within_three_steps():
    torch.manual_seed(0)
    model = build_model("paper")
    optimiser = torch.optim.AdamW(model.parameters(), 2e-4, fused=True)
    first, last = frames()
    for _ in range(3):
        optimiser.zero_grad()
        (model(first, last) - first.roll(1, 3)).abs().mean().backward()
        optimiser.step()
    assert [name for name, weight in model.named_parameters() if not weight.grad.any()] == []


@pytest.mark.parametrize("size", [(1, 1), (17, 45), (70, 33)])
@pytest.mark.parametrize("t", [0, 0.25, 0.5, 1])
def test_untrained_it_cross_fades_at_any_size(size, t):
    first, last = frames(*size)
    assert_close(build_model("tiny")(first, last, t), torch.lerp(first, last, t), atol=2e-4, rtol=0)


@pytest.mark.parametrize("preset", ["tiny", "small"])
@pytest.mark.parametrize(("flow_scale", "t"), [(1, 0.5), (1, 0.25), (0.5, 0.75)])
@torch.no_grad()
def test_a_heads_velocity_moves_the_picture_by_that_much(preset, flow_scale, t):
    model, scene = build_model(preset), frames(64, 128)[0]
    # 16 px from first to last is 8 to either side, in the first head's own pixels.
    model.coarse_head.layers[-1].bias[0] = 8 * flow_scale / model.coarse_head.stride
    middle = model(scene, scene.roll(16, 3), t, flow_scale=flow_scale)
    assert_close(middle[..., 16:-16], scene.roll(int(16 * t), 3)[..., 16:-16], atol=1e-4, rtol=0)


@torch.no_grad()
def test_pairs_in_a_batch_have_their_own_times_and_do_not_mix():
    model, (first, last), times = stirred(), frames(count=3), [0.25, 0.5, 0.875]
    alone = [model(first[[n]], last[[n]], t) for n, t in enumerate(times)]
    assert_close(model(first, last, torch.tensor(times)), torch.cat(alone), atol=1e-4, rtol=0)


@torch.no_grad()
def test_between_gives_the_same_frames_for_less_work():
    model, pair, times = stirred(), frames(), [0.25, 0.5]
    with FlopCounterMode(display=False) as shared:
        together = list(model.between(*pair, times))
    with FlopCounterMode(display=False) as apart:
        assert_close(together, [model(*pair, t) for t in times], atol=0, rtol=0)
    assert shared.get_total_flops() < apart.get_total_flops()


@pytest.mark.parametrize("flow_scale", [1, 0.25])
@torch.no_grad()
def test_working_in_strips_changes_nothing(monkeypatch, flow_scale):
    model, pair = stirred(), frames(250, 40)
    model.refiner.residual.weight.mul_(20)
    whole = model(*pair, flow_scale=flow_scale)
    monkeypatch.setattr(strips, "STRIP_PIXELS", 5000)
    assert_close(model(*pair, flow_scale=flow_scale), whole, atol=2e-6, rtol=0)


def test_large_frames_estimate_motion_at_a_smaller_size():
    sizes = [(480, 640), (720, 1280), (1080, 1920), (2048, 1080), (2160, 3840)]
    assert [default_flow_scale(*size) for size in sizes] == [1, 1, 0.5, 0.5, 0.25]


@pytest.mark.parametrize("ablation", ABLATIONS, ids=str)
def test_each_ablation_is_another_network_that_trains_whole(ablation):
    model, pair = stirred(**ablation), frames()
    result = model(*pair, 0.25)
    assert not torch.allclose(result, stirred()(*pair, 0.25), atol=1e-6)
    result.mean().backward()
    assert all(weight.grad.any() for weight in model.parameters())


def test_an_outside_flow_network_is_frozen_and_aligns_in_cells():
    class Outside(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.px = torch.nn.Parameter(torch.tensor(16.0))

        def forward(self, first, second):
            return (self.px * (second - first))[:, :2]

    outside = Outside()
    model = build_model("tiny", flow_network=outside).train()
    assert not outside.training and not outside.px.requires_grad
    flow = model.encode(torch.zeros(1, 3, 32, 32), torch.ones(1, 3, 32, 32)).alignment
    assert_close(flow, torch.tensor([2.0, -2.0]).view(2, 1, 1, 1).expand(2, 2, 4, 4))


@torch.no_grad()
def test_mixed_precision_keeps_flows_and_pixels_exact_on_a_wide_frame():
    model, scene = build_model("tiny"), frames(32, 2400)[0]
    model.coarse_head.layers[-1].bias[0] = 257 / 4  # bfloat16 cannot hold 257
    with autocast("cpu", True):
        middle = model(scene, scene.roll(514, 3))
    assert middle.dtype == torch.float32
    assert_close(middle[..., 260:-260], scene.roll(257, 3)[..., 260:-260], atol=1e-3, rtol=0)


@torch.no_grad()
def test_it_is_one_graph_that_reads_nothing_back_from_the_device():
    model, pair = stirred(), frames(32, 32)
    assert_close(torch.compile(model, backend="eager", fullgraph=True)(*pair), model(*pair))


@needs_cuda
@torch.no_grad()
def test_a_gpu_in_mixed_precision_agrees_with_the_cpu_and_never_waits():
    model, pair = stirred("small"), frames(100, 150)
    expected, pair = model(*pair), pair.cuda()
    model.cuda()
    torch.cuda.set_sync_debug_mode("error")
    try:
        with autocast("cuda"):
            result = model(*pair)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert (result.cpu() - expected).abs().mean() < 0.02


@pytest.mark.parametrize(
    ("ablation", "names"),
    [({}, ["l_att", "g_att"]), ({"window": 1}, ["g_att"]), ({"attention": "cross"}, ["cross"])],
)
def test_attention_maps_share_out_all_of_the_attention(ablation, names):
    maps = attention_maps(stirred(**ablation), *frames(64, 96, count=2))
    assert list(maps) == ["raim", *names]
    for heat in maps.values():
        assert heat.shape == (2, 64, 96) and heat.std() > 0
        assert_close(heat.mean((1, 2)), torch.ones(2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, a: m(a, a[..., 1:]), r"one shape.*\(1, 3, 8, 7\)"),
        (lambda m, a: m(a[0], a[0]), "N×3×H×W"),
        (lambda m, a: m(a.byte(), a.byte()), "Divide them by 255"),
        (lambda m, a: m(a, a, 1.5), "t must be from 0"),
        (lambda m, a: m(a, a, flow_scale=0.3), "flow_scale must be"),
        (lambda m, a: build_model("huge"), "paper, small, tiny"),
        (lambda m, a: build_model("tiny", window=4), "window cannot be 4"),
        (lambda m, a: build_model("tiny", mmc=False), "no setting 'mmc'"),
        (lambda m, a: build_model("tiny", flow="raft"), "uhdn.networks"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(UhdnError, match=message):
        call(build_model("tiny"), frames(8, 8)[0])
