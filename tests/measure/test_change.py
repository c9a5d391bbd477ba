import cv2
import numpy as np
import pytest

from uhdn.demo.render import scenery
from uhdn.measure.change import Miniature

RGB = np.zeros((2, 2, 3), np.uint8)


@pytest.mark.parametrize("white", [255, 1023, 4095, 65535])
def test_a_miniature_is_the_mean_of_each_area_at_any_depth(white):
    levels = np.kron(scenery(1, 256, 144)[..., 1], np.ones((15, 15))) / 255
    luma = np.rint(levels * white).astype(np.uint8 if white == 255 else np.uint16)
    expected = cv2.resize(luma * (255 / white), (128, 72), interpolation=cv2.INTER_AREA)
    assert Miniature(luma, (0, white), RGB).levels == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("turns", range(4))
def test_turned_views_give_the_same_picture(turns):
    luma = scenery(1, 640, 360)[..., 1].copy()
    upright, turned = (Miniature(view, (0, 255), RGB) for view in (luma, np.rot90(luma, turns)))
    assert np.sort(turned.levels, None) == pytest.approx(np.sort(upright.levels, None), abs=0.01)
