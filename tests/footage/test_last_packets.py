import av
import pytest

from uhdn.demo.render import pan, write_clip


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_shortest_hevc_clips_get_sound_times(tmp_path, count):
    frames = pan(0, size=(64, 48), frames=count, px_per_frame=1)
    with av.open(write_clip(tmp_path / "a.mp4", frames, fps=10, hlg=True)) as clip:
        assert [frame.time for frame in clip.decode()] == pytest.approx([0, 0.1, 0.2][:count])
