import cv2
import numpy as np
import pytest

from uhdn.demo.render import scenery
from uhdn.measure.motion_map import MotionMap
from uhdn.measure.spectrum import hf_ratio
from uhdn.recipe import load_recipe


def test_flow_is_scaled_back_to_source_pixels():
    flow = np.broadcast_to(np.float32([3, -4]), (108, 192, 2))
    motion = MotionMap.of(flow, np.zeros((108, 192, 3), np.uint8), (3840, 2160))
    assert motion.flow_px == pytest.approx(100)
    assert np.allclose(MotionMap.from_bytes(motion.to_bytes()).flow, 100)


@pytest.mark.parametrize(
    ("size", "crop"), [((640, 360), 128), ((1278, 717), 100), ((2301, 1299), 72)]
)
def test_a_crops_flow_is_the_mean_of_the_full_size_field(size, crop):
    rng = np.random.default_rng(0)
    flow = cv2.resize(rng.normal(0, 6, (12, 20, 2)).astype(np.float32), (640, 360))
    full = np.hypot(*(cv2.resize(flow, size) * np.divide(size, (640, 360))).T).T
    motion = MotionMap.of(flow, np.zeros((360, 640, 3), np.uint8), size)
    means, cell = motion.over_crops(crop)[0], motion.cell_px
    for x, y in rng.integers(0, (np.array(size) - crop) // cell + 1, (200, 2)):
        true = full[y * cell : y * cell + crop, x * cell : x * cell + crop].mean()
        assert means[y, x] == pytest.approx(true, rel=0.05 if crop % cell else 0.005)


def test_a_noisy_sky_is_flat_and_dim_scenery_is_not():
    rng = np.random.default_rng(0)
    sky = np.linspace(90, 200, 256)[:, None, None] + rng.normal(0, 3, (256, 256, 1)) + np.zeros(3)
    picture = np.hstack([sky.astype(np.uint8), scenery(0, 256, 256) // 3])
    texture = MotionMap.of(np.zeros((256, 512, 2), np.float32), picture, (512, 256)).over_crops(
        128
    )[1]
    assert texture[8, 4] < load_recipe().crops.min_texture < texture[8, 40]


@pytest.mark.parametrize("shape", [(128, 128), (45, 77), (64, 33)])
def test_the_high_frequency_ratio_is_its_definition(shape):
    rgb = scenery(1, *shape)
    power = abs(np.fft.fftshift(np.fft.fft2(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) * 1.0))) ** 2
    y, x = ((np.arange(n) - n // 2) / n for n in power.shape)
    expected = power[np.hypot(x, y[:, None]) > 0.2].sum() / power.sum()
    assert hf_ratio(rgb) == pytest.approx(expected, rel=1e-9)
    assert hf_ratio(rgb.astype(np.uint16) * 257) == hf_ratio(rgb)


def test_the_ratio_of_stripes_and_of_black():
    stripes = np.tile(np.uint8([150, 50])[:, None], (8, 4, 3))
    assert hf_ratio(stripes) == pytest.approx(50**2 / (100**2 + 50**2))
    assert hf_ratio(stripes * 0) == 0
