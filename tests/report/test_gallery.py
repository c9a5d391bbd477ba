from collections import Counter

import cv2
import numpy as np
import pytest

from tests.made_up import PAPER_SIZE, made_up
from uhdn.passes.previews import Previews
from uhdn.report import gallery
from uhdn.report.page import write_report


@pytest.fixture(scope="module")
def paper_sized(tmp_path_factory):
    return made_up(tmp_path_factory.mktemp("paper"), **PAPER_SIZE, pictures=False)


def test_each_reason_is_capped_and_shows_each_clips_closest_call(paper_sized):
    chosen = gallery.choose(gallery.candidates(paper_sized))
    counts = Counter(zip(chosen["kind"], chosen["status"], strict=True))
    assert counts["group", "not_sampled"] == counts["group", "kept"] == 100
    assert (counts["group", "test"], counts["shot", "kept"]) == (15, 400)
    for reason, score in (("blurry", "sharpness"), ("low_motion", "flow_px")):
        dropped = paper_sized.groups[paper_sized.groups["reason"] == reason]
        closest = dropped.sort_values(score, ascending=False).drop_duplicates("clip_id")
        shown = chosen[(chosen["kind"] == "group") & (chosen["status"] == reason)]
        assert list(shown["id"]) == list(closest["group_id"][:100])


def test_the_page_stays_under_50_mb_however_heavy_the_pictures(paper_sized, monkeypatch):
    monkeypatch.setattr(Previews, "thumbnails", lambda *_, count: [bytes(40_000)] * count)
    monkeypatch.setattr(Previews, "detail", lambda *_: bytes(20_000))
    page = write_report(paper_sized.root).read_text(encoding="utf-8")
    assert 40e6 < len(page.encode()) < 50e6
    for reason in paper_sized.groups["reason"].dropna().unique():
        assert f'data-shelf="group {reason}"' in page


def test_flow_pictures_share_the_keys_scale():
    def decode(jpeg):
        return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).astype(int)

    strip, places = gallery.flow_key()
    colours = {}
    for px, place in places.items():
        picture = decode(gallery.flow_picture(np.full((270, 480), px, np.float32)))
        colours[px] = picture[45, 80]
        assert picture.shape == (90, 160, 3)
        assert np.abs(colours[px] - decode(strip)[0, round(place * 159)]).max() < 16
    brightness = [colour.sum() for colour in colours.values()]
    assert brightness[0] < 20 < brightness[1] < 500 < brightness[-1]
