"""The loss, the schedule and the optimisers."""

import re
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tests.model.networks import stirred
from uhdn.errors import UhdnError
from uhdn.model import build_model
from uhdn.model.heads import Estimate
from uhdn.model.layers import enlarge
from uhdn.model.pyramid import halvings
from uhdn.training.loss import TERMS, Objective, laplacian_l1, pyramid_loss, warp_error
from uhdn.training.muon import orthogonalised
from uhdn.training.optimiser import Optimiser, learning_rate
from uhdn.training.settings import TrainSettings, parse_settings, resolve
from uhdn.training.team import Team
from uhdn.training.trainer import Trainer
from uhdn.training.triplets import to_unit


def test_the_laplacian_loss_is_five_bands_and_the_rest():
    error = np.random.default_rng(0).normal(size=(64, 96)).astype(np.float32)
    level, taps, expected = error, np.array([1, 3, 3, 1]) / 8, 0
    for _ in range(5):
        smooth = cv2.sepFilter2D(
            level, -1, taps, taps, anchor=(1, 1), borderType=cv2.BORDER_REPLICATE
        )
        low = smooth[::2, ::2]
        expected += np.abs(level - cv2.resize(low, level.shape[::-1])).mean()
        level = low
    expected += np.abs(level).mean()
    assert laplacian_l1(torch.from_numpy(error)[None, None]).item() == pytest.approx(expected, 1e-5)
    assert laplacian_l1(torch.full((1, 1, 17, 30), 0.1)).item() == pytest.approx(0.1, abs=1e-6)


def test_the_papers_loss_is_the_output_and_half_of_each_blend():
    frames = torch.tensor([0.2, 0.5, 0.6]).view(1, 3, 1, 1, 1).expand(2, 3, 3, 20, 40)
    objective = Objective(build_model("tiny"), TrainSettings())
    loss, terms = objective(frames, torch.tensor([0.5, 0.5]))
    assert loss.item() == pytest.approx(0.1 + 0.5 * (0.1 + 0.1), abs=1e-5)
    expected = dict.fromkeys(TERMS, 0) | {"loss": 0.2, "laplacian": 0.1, "warp": 0.2}
    assert dict(zip(TERMS, terms.tolist(), strict=True)) == pytest.approx(expected, abs=1e-5)


def test_balance_weighs_a_triplet_by_how_little_it_changes():
    levels = torch.tensor([[0.2, 0.3, 0.21], [0.2, 0.3, 0.59]])
    objective = Objective(build_model("tiny"), TrainSettings(balance=True))
    _, terms = objective(levels.view(2, 3, 1, 1, 1).expand(2, 3, 3, 32, 32), torch.full((2,), 0.5))
    assert terms[TERMS.index("laplacian")].item() == pytest.approx(0.095 * (1 + 1 / 20) / 2, 1e-3)


def test_the_warp_error_vanishes_at_the_true_flow():
    source = torch.zeros(1, 3, 32, 32)
    source[..., 8:16, 8:16] = 1
    flow = torch.tensor([-8.0, 0]).view(1, 2, 1, 1).expand(1, 2, 32, 32)
    assert warp_error(source, flow, source.roll(8, 3), (2, 4)) < 1e-6
    assert warp_error(source, 0 * flow, source.roll(8, 3), (2, 4)).item() == pytest.approx(2 / 8)


def test_the_pyramids_loss_vanishes_at_the_true_flow_and_charges_for_a_rough_one():
    middle = torch.zeros(1, 3, 32, 32)
    middle[..., 12:20, 12:20] = 1
    pictures = torch.cat([middle.roll(-4, 3), middle.roll(4, 3)])

    def loss(across, sources=pictures, truth=middle):
        flows = torch.stack([-across, 0 * across, across, 0 * across]).view(2, 2, 32, 32)
        guesses = [Estimate(f * f.shape[3] / 32, 0 * f[:1, :1]) for f in halvings(flows)]
        return pyramid_loss(sources, guesses, truth.repeat(2, 1, 1, 1), torch.ones(1)).item()

    assert loss(torch.full((32, 32), 4.0)) < 1e-6 < 0.1 < loss(torch.zeros(32, 32))
    # On a plain picture only the slope counts: 1 in one of two channels, at each of three levels.
    slope = torch.arange(32.0).expand(32, 32)
    assert loss(slope, 0 * pictures, 0 * middle) == pytest.approx(0.03 * 3 / 2)


def test_the_photometric_loss_pulls_ofenet_towards_the_motion():
    model, x = build_model("tiny"), torch.arange(64.0)
    waves = [0.5 + 0.4 * ((x - shift) / 8).sin().expand(1, 3, 64, 64) for shift in (0, 2, 4)]
    encode, flow = model.encode, torch.zeros(2, 2, 8, 8, requires_grad=True)
    model.encode = lambda *pair, **more: encode(*pair, **more)._replace(alignment=flow)
    Objective(model, TrainSettings(photometric=1))(torch.stack(waves, 1), torch.tensor([0.5]))[
        0
    ].backward()
    assert flow.grad[0, 0].sum() < 0 < flow.grad[1, 0].sum()


def test_the_papers_recipe_is_the_default_for_paper():
    _, paper = resolve("paper", {"steps": 102_000})
    assert (paper.batch_size, paper.epochs, paper.weight_decay) == (32, 300, 1e-4)
    assert (paper.optimiser, paper.guidance, paper.photometric) == ("adamw", 0, 0)
    rates = [learning_rate(step, paper) for step in (1, 1000, 2000, 52_000, 102_000)]
    assert rates == pytest.approx([1e-7, 1e-4, 2e-4, 1.1e-4, 2e-5])


def test_the_schedule_fits_a_short_run():
    _, short = resolve("paper", {"steps": 100})
    assert [learning_rate(step, short) for step in (10, 100)] == pytest.approx([2e-4, 2e-5])
    assert learning_rate(1, resolve("paper", {"steps": 1})[1]) == 2e-4


def test_settings_are_read_from_text():
    texts = ["model.mcm=false", "model.depths=[2,1]", "rate=1e-3", "triplets = fixed", "epochs=2"]
    config, settings = resolve("tiny", parse_settings(texts))
    assert (config.mcm, config.depths) == (False, (2, 1))
    assert (settings.rate, settings.triplets, settings.steps) == (1e-3, "fixed", 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mcm=false", "Did you mean model.mcm"),
        ("batchsize=3", "Did you mean batch_size"),
        ("rate=NaN", "rate cannot be nan"),
        ("model.window=5", "window cannot be 5"),
        ("rate", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_named(text, message):
    with pytest.raises(UhdnError, match=message):
        resolve("tiny", parse_settings([text]))


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
def test_muon_keeps_directions_and_evens_their_sizes(shape):
    torch.manual_seed(0)
    u, _, v = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    result = u.T @ orthogonalised(u @ torch.logspace(0, -2, 8).diag() @ v) @ v.T
    assert_close(result, 0.93 * torch.eye(8), atol=0.3, rtol=0)


def test_a_float16_overflow_in_one_optimiser_does_not_spoil_the_other():
    model = build_model("tiny")
    optimiser = Optimiser(model, resolve("tiny", {})[1], float16=False)
    optimiser.scaler = torch.GradScaler("cpu")
    optimiser.backward(sum(weight.sum() for weight in model.parameters()))
    optimiser.parts[1].param_groups[0]["params"][0].grad.fill_(torch.nan)
    optimiser.step(1e-3)
    assert all(weight.isfinite().all() for weight in model.parameters())


def test_sensitive_layers_move_at_their_share_of_the_rate():
    model = build_model("tiny")
    optimiser = Optimiser(model, resolve("small", {})[1], float16=False)
    before = {name: weight.clone() for name, weight in model.named_parameters()}
    optimiser.backward(sum(weight.sum() for weight in model.parameters()))
    optimiser.step(0.01)
    moved = {name: (before[name] - w).mean().item() for name, w in model.named_parameters()}
    assert moved["flow.layers.0.weight"] == pytest.approx(0.001, 0.01)
    assert moved["fine_stage.blocks.0.dam.oam.direction.weight"] == pytest.approx(0.001, 0.01)
    assert moved["fine_stage.blocks.0.dam.oam.magnitude.weight"] == pytest.approx(0.01, 0.01)


def gradients(device="cpu", mixed=False, preset="tiny", **how):
    settings = resolve(preset, {"batch_size": 5, "photometric": 1})[1]
    trainer = Trainer(stirred(preset), settings, Team(torch.device(device)), mixed=mixed, **how)
    trainer.optimiser.step = lambda rate: None
    pictures = torch.randint(256, (5, 3, 32, 32, 3), generator=torch.Generator().manual_seed(0))
    terms = trainer.step((pictures.byte(), torch.linspace(0.2, 0.8, 5)), 0)
    return terms.cpu(), torch.cat([w.grad.flatten() for w in trainer.model.parameters()]).cpu()


@pytest.mark.parametrize("preset", ["tiny", "small"])
def test_accumulating_uneven_parts_gives_the_whole_batchs_gradient(preset):
    whole = gradients(preset=preset)
    assert_close(gradients(preset=preset, accumulate=3), whole, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_mixed_precision_gives_nearly_the_same_gradient(device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    (terms, exact), (mixed_terms, mixed) = gradients(), gradients(device, mixed=True)
    assert_close(mixed_terms[0], terms[0], atol=0, rtol=0.01)
    assert 0.9 < torch.cosine_similarity(exact, mixed, dim=0) < 1


def pans(rng, count):
    """Fresh textures, each moving 8 px in one of four directions."""
    triplets = []
    for _ in range(count):
        texture = cv2.resize(rng.integers(256, size=(8, 8, 3), dtype=np.uint8), (48, 48))
        way, axis = rng.choice([-4, 4]), rng.integers(2)
        triplets.append([np.roll(texture, n * way, axis)[8:40, 8:40] for n in (-1, 0, 1)])
    return torch.from_numpy(np.array(triplets)), torch.full((count,), 0.5)


def test_it_learns_to_follow_motion_in_textures_that_it_never_saw():
    torch.manual_seed(0)
    rng, settings = np.random.default_rng(0), resolve("tiny", {"steps": 30, "batch_size": 4})[1]
    trainer = Trainer(build_model("tiny"), settings, Team(torch.device("cpu")), mixed=False)
    for step in range(1, 31):
        trainer.step(pans(rng, 4), learning_rate(step, settings))
    first, middle, last = to_unit(pans(rng, 16)[0]).unbind(1)
    error = (trainer.model(first, last) - middle).square().mean()
    assert error < ((first + last) / 2 - middle).square().mean() / 2
    # The pyramid carries that over to frames, and motion, four times as large.
    first, middle, last = (enlarge(frame, 4) for frame in (first, middle, last))
    error = (trainer.model(first, last) - middle).square().mean()
    assert error < ((first + last) / 2 - middle).square().mean() / 2


def test_the_manual_gives_every_setting_and_its_defaults():
    manual = (Path(__file__).parents[2] / "docs" / "training.md").read_text(encoding="utf-8")
    for key in TrainSettings.model_fields:
        [cells] = re.findall(rf"^\| `{key}` \|(?! Frames)(.*)", manual, re.MULTILINE)
        value = None
        for preset, cell in zip(("paper", "small", "tiny"), cells.split("|"), strict=False):
            value = cell.strip(" `") or value
            assert getattr(resolve(preset, {})[1], key) == parse_settings([f"{key}={value}"])[key]
