import cv2
import numpy as np
import pytest

from tests.passes.films import filmed, graded, noisy, starts, take
from uhdn.curate.shots import picture_box
from uhdn.demo.render import scenery
from uhdn.measure.bars import find_picture

WHOLE = (0, 0, 640, 360)
BOXES = {
    "letterbox": (0, 46, 640, 268),
    "pillarbox": (80, 0, 480, 360),
    "portrait": (219, 0, 202, 360),
    "window": (70, 45, 500, 270),
    "off centre": (0, 20, 640, 280),
    "one side": (0, 0, 640, 352),
    "thin": (2, 0, 636, 360),
}


def framed(picture, box):
    x, y, width, height = box
    result = np.zeros_like(picture)
    result[y : y + height, x : x + width] = picture[y : y + height, x : x + width]
    return result


def grey(seed=1):
    return scenery(seed, 640, 360)[..., 1] / 255


def found(levels):
    return find_picture(np.rint(16 + 219 * levels).astype(np.uint8), (16, 235))


@pytest.mark.parametrize("box", BOXES.values(), ids=BOXES)
@pytest.mark.parametrize(
    ("black", "white", "luma_range"),
    [(16, 235, (16, 235)), (0, 255, (0, 255)), (64, 940, (64, 940)), (95, 600, (0, 1023))],
    ids=["limited", "full", "10 bits", "S-Log3"],
)
def test_exact_bars(box, black, white, luma_range):
    codes = np.rint(black + (white - black) * framed(grey(), box))
    assert find_picture(codes.astype(np.uint16 if white > 255 else np.uint8), luma_range) == box


@pytest.mark.parametrize("box", list(BOXES.values())[:4], ids=list(BOXES)[:4])
def test_noisy_compressed_bars(tmp_path, box):
    pictures = noisy(framed(picture, box) for picture in take(1, 6, 3, (640, 360)))
    x, y, width, height = picture_box(filmed(tmp_path, pictures, crf="28"), 0, 5)
    inset = [x - box[0], y - box[1], box[0] + box[2] - x - width, box[1] + box[3] - y - height]
    assert min(inset) >= 0 and max(inset) <= 2


def test_a_soft_edge_row_belongs_to_the_bar():
    levels = framed(grey(), (0, 45, 640, 270))
    levels[[45, 314]] *= 0.5
    assert found(levels) == (0, 46, 640, 268)


def test_bars_beside_a_half_dark_picture():
    levels = framed(grey(), BOXES["letterbox"])
    levels[:, :360] = 0
    assert found(levels) == BOXES["letterbox"]


def test_darkness_is_not_bars():
    rng = np.random.default_rng(0)
    y, x = np.mgrid[-1:1:360j, -1:1:640j]
    stars = grey() * (y > -0.4) + (rng.uniform(size=y.shape) < 0.002) * (y <= -0.4) * 0.6
    scenes = {
        "dark": grey() / 20,
        "black": grey() * 0,
        "hills at night": grey() * (y > -0.5 + 0.15 * np.sin(7 * x)),
        "stars over a flat horizon": stars,
        "vignette": grey() * np.clip(1.2 - 1.5 * np.hypot(x, y), 0, 1),
        "glow": np.clip(0.7 - np.abs(y), 0, 1),
        "moon": np.hypot(x * 16 / 9, y) < 0.7,
        "lit window": framed(grey(), (240, 130, 160, 100)),
    }
    assert {name: found(levels) for name, levels in scenes.items()} == dict.fromkeys(scenes, WHOLE)


@pytest.mark.parametrize("box", [WHOLE, BOXES["letterbox"]])
def test_a_fade_neither_makes_nor_removes_bars(tmp_path, box):
    pictures = take(1, 12, 2, (640, 360))
    fading = [graded([framed(p, box)], 1 - index / 11)[0] for index, p in enumerate(pictures)]
    assert picture_box(filmed(tmp_path, fading), 0, 11) == box


def test_a_subtitle_in_a_bar_is_no_cut(tmp_path):
    pictures = [framed(picture, BOXES["letterbox"]) for picture in take(1, 24, 2, (640, 360))]
    for picture in pictures[8:]:
        cv2.putText(picture, "Nobody expects it", (150, 345), 0, 1, (255, 255, 255), 2)
    frames = filmed(tmp_path, pictures)
    assert (starts(frames), picture_box(frames, 0, 23)) == ([], BOXES["letterbox"])
