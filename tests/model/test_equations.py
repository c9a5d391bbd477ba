"""Each of the paper's equations against a version written out in loops."""

import itertools
import math

import pytest
import torch
from torch.testing import assert_close

from uhdn.model import model_config
from uhdn.model.dam import DAM, OAM, high_frequency, neighbour_similarity
from uhdn.model.layers import warp
from uhdn.model.mcm import MCM
from uhdn.model.ofenet import OFENet
from uhdn.model.raim import RAIM, GlobalAttention, LocalAttention
from uhdn.model.transformer import IPTBlock

CLOSE = {"atol": 2e-5, "rtol": 1e-4}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def cells(height, width):
    return list(itertools.product(range(height), range(width)))


def sampled(source, flow):
    """Eq. 1–2 on C×H×W, bilinear, holding the edge."""
    _, height, width = source.shape
    result = torch.zeros_like(source)
    for i, j in cells(height, width):
        x = min(max(j + flow[0, i, j].item(), 0), width - 1)
        y = min(max(i + flow[1, i, j].item(), 0), height - 1)
        for p, q in cells(height, width):
            result[:, i, j] += max(1 - abs(p - y), 0) * max(1 - abs(q - x), 0) * source[:, p, q]
    return result


def similarity(features):
    """Eq. 3."""
    _, height, width = features.shape
    result = torch.zeros(8, height, width)
    around = [(p, q) for p in (-1, 0, 1) for q in (-1, 0, 1) if p or q]
    for (i, j), (k, (p, q)) in itertools.product(cells(height, width), enumerate(around)):
        if 0 <= i + p < height and 0 <= j + q < width:
            a, b = features[:, i, j], features[:, i + p, j + q]
            result[k, i, j] = (a * b).sum() / ((a * a).sum().sqrt() * (b * b).sum().sqrt())
    return result


def detail(features):
    """Eq. 4."""
    result = torch.zeros(1, *features.shape[1:])
    for i, j in cells(*features.shape[1:]):
        around = features[:, max(i - 1, 0) : i + 2, max(j - 1, 0) : j + 2]
        result[0, i, j] = (features[:, i, j] - around.mean((1, 2))).abs().mean()
    return result


def convolved(layer, maps):
    _, height, width = maps.shape
    result = layer.bias[:, None, None].repeat(1, height, width)
    for (i, j), (p, q) in itertools.product(cells(height, width), cells(3, 3)):
        if 0 <= i + p - 1 < height and 0 <= j + q - 1 < width:
            result[:, i, j] += layer.weight[:, :, p, q] @ maps[:, i + p - 1, j + q - 1]
    return result


def attended(branch, token, others):
    """Eq. 12–14 and 16–18 for one query: its output, and its weights averaged over the heads."""
    size = branch.query.out_features // branch.heads
    heads, shares = [], 0
    for m in range(branch.heads):
        part = slice(m * size, (m + 1) * size)
        query = branch.query(token)[part]
        scores = [math.exp(query @ branch.key(other)[part] / math.sqrt(size)) for other in others]
        weights = torch.tensor(scores) / sum(scores)
        heads.append(sum(w * branch.value(o)[part] for w, o in zip(weights, others, strict=True)))
        shares += weights / branch.heads
    return branch.output(torch.cat(heads)), shares


def test_flow_alignment():
    source, flow = torch.randn(2, 3, 4, 5), 2 * torch.randn(2, 2, 4, 5)
    expected = torch.stack([sampled(*pair) for pair in zip(source, flow, strict=True)])
    assert_close(DAM(3, oam=False)(source, flow), expected, **CLOSE)
    assert_close(warp(source, flow[:, :, 1:3], top=1), expected[:, :, 1:3], **CLOSE)


def test_similarity_and_high_frequency():
    features = torch.randn(1, 5, 3, 4)
    assert_close(neighbour_similarity(features)[0], similarity(features[0]), **CLOSE)
    assert_close(high_frequency(features)[0], detail(features[0]), **CLOSE)


def test_offset_alignment():
    oam, features = OAM(5), torch.randn(5, 3, 4)
    assert_close(oam(features[None])[0], features, atol=0.02, rtol=0)
    for parameter in oam.parameters():
        parameter.normal_(std=0.2)
    guide = torch.cat([features, similarity(features)])
    direction = convolved(oam.direction, guide)
    magnitude = convolved(oam.magnitude, torch.cat([guide, detail(features)])).sigmoid()
    assert_close(oam(features[None])[0], sampled(features, magnitude * direction), **CLOSE)


@pytest.mark.parametrize(("window", "height", "width"), [(2, 4, 6), (3, 4, 5)])
def test_local_attention(window, height, width):
    branch = LocalAttention(16, heads=4, window=window)
    own, other = 2 * torch.randn(2, 2, height, width, 16)
    expected, received = torch.zeros(height, width, 8), torch.zeros(height, width)
    for i, j in cells(height, width):
        home = (i // window, j // window)
        near = [(p, q) for p, q in cells(height, width) if (p // window, q // window) == home]
        expected[i, j], shares = attended(branch, own[1, i, j], [other[1][at] for at in near])
        for at, share in zip(near, shares, strict=True):
            received[at] += share
    assert_close(branch(own, other)[1], expected, **CLOSE)
    assert_close(branch.received(own, other)[1], received, **CLOSE)


@pytest.mark.parametrize(("heads", "s"), [(4, 2), (8, 1)])
def test_global_attention(heads, s):
    branch = GlobalAttention(16, heads=heads, pool=s)
    own, other = 2 * torch.randn(2, 2, 2, 6, 16)
    blocks = [(slice(s * p, s * p + s), slice(s * q, s * q + s)) for p, q in cells(2 // s, 6 // s)]
    pooled = [other[1][block].mean((0, 1)) for block in blocks]
    expected, received = torch.zeros(2, 6, 2 * heads), torch.zeros(2, 6)
    for i, j in cells(2, 6):
        expected[i, j], shares = attended(branch, own[1, i, j], pooled)
        for block, share in zip(blocks, shares, strict=True):
            received[block] += share / s**2
    assert_close(branch(own, other)[1], expected, **CLOSE)
    assert_close(branch.received(own, other)[1], received, **CLOSE)


def test_the_heads_are_shared_evenly_and_joined():
    raim, (own, other) = RAIM(32, model_config("paper")), torch.randn(2, 1, 2, 2, 32)
    local, wide = raim.branches["l_att"], raim.branches["g_att"]
    assert (local.heads, local.window, wide.heads, wide.pool) == (4, 2, 4, 2)
    assert_close(raim(own, other)[..., :16], local(own, other))
    assert_close(raim(own, other)[..., 16:], wide(own, other))


def test_motion_compensation():
    mcm, features = MCM(6), 3 * torch.randn(2, 8, 4, 6)
    places, expected = cells(2, 3), torch.zeros(2, 6, 2, 3)
    # The bias of the affine E cancels, which is why the module has none.
    bias = torch.randn(6)
    grid = [torch.tensor([(2 * j + 1) / 3 - 1, (2 * i + 1) / 2 - 1]) for i, j in places]
    embedded = [mcm.embed(point) + bias for point in grid]
    tokens = [
        [frame[:, 2 * i : 2 * i + 2, 2 * j : 2 * j + 2].mean((1, 2)) for i, j in places]
        for frame in features
    ]
    for frame, (k, (i, j)) in itertools.product((0, 1), enumerate(places)):
        scores = [math.exp(tokens[frame][k] @ other / math.sqrt(8)) for other in tokens[1 - frame]]
        matched = sum(s / sum(scores) * e for s, e in zip(scores, embedded, strict=True))
        expected[frame, :, i, j] = mcm.project(matched - embedded[k])
    expected = torch.nn.functional.interpolate(expected, scale_factor=2, mode="bilinear")
    assert_close(mcm(features), expected, **CLOSE)


def test_ofenet_is_five_convolutions_on_both_orders():
    network, features = OFENet(3, 4), torch.randn(2, 3, 2, 3)
    assert not network(features, None).any()
    *hidden, last = (layer for layer in network.layers if hasattr(layer, "weight"))
    last.weight.normal_()
    assert len(hidden) == 4
    for frame in (0, 1):
        maps = torch.cat([features[frame], features[1 - frame]])
        for layer in hidden:
            maps = convolved(layer, maps).relu()
        assert_close(network(features, None)[frame], convolved(last, maps), **CLOSE)


@pytest.mark.parametrize("pairs", [1, 3])
def test_each_frame_attends_to_its_own_partner(pairs):
    block, features = (
        IPTBlock(16, model_config("paper", oam=False)),
        torch.randn(2 * pairs, 16, 2, 2),
    )
    result = block(features, torch.zeros(2 * pairs, 2, 2, 2)).permute(0, 2, 3, 1)
    tokens = features.permute(0, 2, 3, 1)[:, None]
    for place, own in enumerate(tokens):
        mixed = own + block.raim(block.norm(own), block.norm(tokens[(place + pairs) % (2 * pairs)]))
        assert_close(result[place], (mixed + block.mlp(mixed))[0], **CLOSE)
