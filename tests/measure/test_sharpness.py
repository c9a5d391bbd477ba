import cv2
import numpy as np
import pytest

from benchmarks.degrade import defocus, least_radius, record
from benchmarks.real_scenes import HALVES, real_scenes, resized
from uhdn.demo.render import scenery
from uhdn.measure.sharpness import sharpness
from uhdn.recipe import load_recipe

KEPT = load_recipe().blur.min_sharpness


def scene(width, height, seed=0):
    """Grey scenery from 0 to 1; above 540 lines it is tiled, which is quicker than drawing it."""
    tile = scenery(seed, min(width, 960), min(height, 540))[..., 1].astype(np.float32) / 255
    return np.pad(tile, ((0, height - len(tile)), (0, width - tile.shape[1])), mode="symmetric")


def score(picture, noise=0, transfer="sdr", crf=None):
    rng = np.random.default_rng(0)
    return sharpness(*record(picture, rng, noise=noise, transfer=transfer, crf=crf))[0]


def assert_told_apart(picture, **recording):
    blurred = defocus(picture, least_radius(picture))
    assert score(blurred, **recording) < KEPT <= score(picture, **recording)


@pytest.mark.parametrize("size", [(160, 120), (960, 540), (720, 1280), (1918, 1078), (3840, 2160)])
def test_the_least_defocus_is_caught_at_any_size(size):
    assert_told_apart(scene(*size), noise=2)


@pytest.mark.parametrize("transfer", ["sdr", "hlg", "pq", "slog3"])
@pytest.mark.parametrize(("noise", "crf"), [(0, None), (5, None), (2, 23)])
def test_the_least_defocus_is_caught_at_low_contrast(transfer, noise, crf):
    assert_told_apart(0.3 + 0.3 * scene(640, 360), noise=noise, transfer=transfer, crf=crf)


def noise_texture(shape, sigma):
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(size=shape), (0, 0), sigma)
    return (0.5 + 0.15 * grain / grain.std()).astype(np.float32)


def checkerboard(shape, side):
    y, x = np.indices(shape) // side
    return (0.2 + 0.6 * ((x + y) % 2)).astype(np.float32)


TEXTURES = {
    "fine noise": lambda shape: noise_texture(shape, 1),
    "soft noise": lambda shape: noise_texture(shape, 2),
    "checkerboard": lambda shape: checkerboard(shape, 16),
    "enlarged": lambda shape: resized(scene(shape[1] // 2, shape[0] // 2), 2),
}


@pytest.mark.parametrize("shape", [(120, 160), (720, 1280)])
@pytest.mark.parametrize("name", TEXTURES)
def test_rendered_textures_are_sharp_until_defocused(name, shape):
    assert_told_apart(TEXTURES[name](shape))


def test_the_finest_textures_are_not_taken_for_noise():
    assert score(noise_texture((360, 640), 0.1)) >= KEPT
    assert score(checkerboard((1080, 1920), 4)) >= KEPT


@pytest.mark.parametrize("noise", [2, 5, 10])
def test_sensor_noise_is_not_detail(noise):
    assert score(np.full((540, 960), 0.5, np.float32), noise=noise) < KEPT


def test_clean_edges_score_about_one_at_full_and_quarter_contrast():
    picture = scene(640, 360)
    assert [score(picture), score(0.4 + picture / 4)] == pytest.approx([1, 1], rel=0.25)


def test_the_score_falls_as_blur_grows():
    picture = scene(640, 360)
    scores = [score(cv2.GaussianBlur(picture, (0, 0), sigma)) for sigma in (0.3, 0.8, 1.3, 1.8)]
    assert (np.diff(scores) < 0).all()


BACKGROUNDS = {
    "defocused": lambda picture: defocus(picture, 12),
    "panned": lambda picture: cv2.blur(picture, (60, 5)),
    "plain": lambda picture: np.full_like(picture, 0.5),
}


@pytest.mark.parametrize("background", BACKGROUNDS)
@pytest.mark.parametrize(("x", "y"), [(1200, 300), (40, 1040)])
def test_a_small_sharp_subject_is_found(background, x, y):
    picture = scene(1920, 1080)
    # The subject fades out 40 px from its middle, so it has no rim to be found by.
    share = np.clip(2 - np.hypot(np.arange(1920) - x, np.arange(1080)[:, None] - y) / 20, 0, 1)
    mixed = share * noise_texture(picture.shape, 2) + (1 - share) * BACKGROUNDS[background](picture)
    plane = record(mixed, np.random.default_rng(0), noise=2, transfer="sdr", crf=None)
    value, box = sharpness(*plane)
    assert value >= KEPT
    assert box.x <= x < box.x + box.width and box.y <= y < box.y + box.height


def test_bit_depth_and_memory_layout_do_not_matter():
    luma = np.rot90(scenery(0, 640, 360)[..., 1])
    expected, box = sharpness(luma.copy(), (0, 255))
    assert sharpness(luma, (0, 255)) == (expected, box)
    assert sharpness(luma.astype(np.uint16) * 257, (0, 65535))[0] == pytest.approx(expected, 1e-3)


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (31, 31), (32, 32), (33, 4000), (945, 947)])
def test_flat_and_tiny_frames_have_a_finite_score(shape):
    assert sharpness(np.full(shape, 940, np.uint16), (64, 940))[0] == 0
    luma = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    value, box = sharpness(luma, (0, 255))
    assert np.isfinite(value)
    assert luma[box.slices].shape == (box.height, box.width)


def test_real_scenes_are_sharp_until_defocused(data):
    caught = []
    for real in (real for half in HALVES for real in real_scenes(half)):
        grey = cv2.cvtColor(next(real.pictures(1)), cv2.COLOR_RGB2GRAY)
        assert sharpness(grey, (0, 255))[0] >= KEPT, real.name
        caught.append(sharpness(defocus(grey, least_radius(grey)), (0, 255))[0] < KEPT)
    assert np.mean(caught) >= 0.95
