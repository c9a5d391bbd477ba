import numpy as np
import pytest

from benchmarks.takes import film
from uhdn.demo.render import scenery
from uhdn.measure.background import describe_background, read_views
from uhdn.measure.likeness import likeness


def views(**options):
    shot = film([scenery(0, 400, 226)] * 5, np.random.default_rng(0), **options)
    return read_views(describe_background(shot))


def test_a_still_camera_has_one_view_and_a_pan_has_several():
    assert len(views()) == 1
    assert len(views(zoom=2, pan=1.4)) >= 3


def test_a_view_takes_a_few_kilobytes():
    assert len(describe_background([scenery(0, 320, 180)])) < 2500


def test_likeness_falls_as_a_subject_hides_more_of_the_background():
    hidden = [views(subject=(0.3, 0.5), subject_area=area)[0] for area in (0.1, 0.3)]
    same, little, much = (likeness(views()[0], view) for view in [views()[0], *hidden])
    assert 1 >= same > little > much > 0


@pytest.mark.parametrize("shape", [(1, 1), (1, 320), (320, 2), (180, 320)])
def test_a_flat_picture_of_any_shape_has_no_view(shape):
    assert len(read_views(describe_background([np.full((*shape, 3), 90, np.uint8)]))) == 0


@pytest.mark.parametrize("size", [(180, 320), (320, 320), (320, 90), (160, 120)])
def test_a_picture_of_any_shape_is_like_itself(size):
    (view,) = read_views(describe_background([scenery(0, *size)]))
    assert likeness(view, view) > 0.8


def test_no_thumbnails():
    assert len(read_views(describe_background([]))) == 0
