import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from tests.inference.clips import read, textured, write
from uhdn.cli import main
from uhdn.errors import UhdnError
from uhdn.inference.interpolate import interpolate


def two_pictures(folder, shape=(20, 31, 3), dtype=np.uint8):
    first = np.random.default_rng(0).integers(0, np.iinfo(dtype).max - 48, shape, dtype)
    for name, picture in ("a.png", first), ("b.png", first + 48):
        cv2.imwrite(folder / name, picture)
    return [folder / "a.png", folder / "b.png"], first


@pytest.fixture
def video(tmp_path):
    return write(tmp_path / "in.mp4", [textured(number) for number in range(12)])


def test_the_command_on_a_video(weights, video, tmp_path):
    output = tmp_path / "new/out.mp4"
    arguments = ["interpolate", weights, video, "-o", output, "--fps", "30", "--device", "cpu"]
    done = CliRunner().invoke(main, list(map(str, arguments)))
    assert (done.exit_code, done.stdout) == (0, f"{output}\n")
    assert read(output).rate == 30


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(20, 31), (20, 31, 3), (20, 31, 4)])
def test_a_picture_keeps_its_depth_and_channels(tmp_path, network, shape, dtype):
    inputs, first = two_pictures(tmp_path, shape, dtype)
    assert interpolate("", inputs, tmp_path / "mid.png") == [tmp_path / "mid.png"]
    assert np.array_equal(cv2.imread(tmp_path / "mid.png", cv2.IMREAD_UNCHANGED), first + 24)


def test_several_pictures_are_numbered_in_order(tmp_path, network):
    inputs, first = two_pictures(tmp_path)
    written = interpolate("", inputs, tmp_path / "mid.png", factor=12)
    assert [path.name for path in written] == [f"mid{n:02}.png" for n in range(1, 12)]
    assert [(cv2.imread(path) - first).mean() for path in written] == list(range(4, 48, 4))
    assert np.allclose(network.calls[0][0][0].permute(1, 2, 0) * 255, first[..., ::-1])


def test_a_file_is_replaced_only_when_asked(tmp_path, network, video):
    output = tmp_path / "out.mp4"
    output.write_text("precious")
    with pytest.raises(UhdnError, match="--overwrite"):
        interpolate("", video, output)
    assert output.read_text() == "precious"
    interpolate("", video, output, overwrite=True)
    assert len(read(output).frames) == 24


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path, network, video):
    output = tmp_path / "out.mp4"
    network.predict = lambda first, *_: (output.write_text("precious"), first)[1]
    with pytest.raises(UhdnError, match="exists"):
        interpolate("", video, output)
    assert output.read_text() == "precious"


def test_an_input_is_never_replaced(tmp_path, network, video):
    (tmp_path / "link.mp4").symlink_to(video)
    for source, output in (video, video), (tmp_path / "link.mp4", video):
        with pytest.raises(UhdnError, match="is an input"):
            interpolate("", source, output, overwrite=True)
    assert len(read(video).frames) == 12


def test_an_interrupted_run_leaves_things_as_they_were(tmp_path, network, video):
    def interrupt(first, *_):
        if len(network.calls) == 10:
            raise KeyboardInterrupt
        return first

    network.predict = interrupt
    (tmp_path / "out.mp4").write_text("precious")
    with pytest.raises(KeyboardInterrupt):
        interpolate("", video, tmp_path / "out.mp4", overwrite=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.mp4", "out.mp4"]
    assert (tmp_path / "out.mp4").read_text() == "precious"


@pytest.mark.parametrize(
    ("inputs", "output", "options", "message"),
    [
        (["absent.mp4"], "out.mp4", {}, "not a file"),
        (["text.mp4"], "out.mp4", {}, "text.mp4"),
        (["in.mp4"], "out.avi", {}, r"End it in \.mp4"),
        (["in.mp4"], "out.mp4", {"crf": 99}, "CRF"),
        (["in.mp4"], "out.mkv", {"factor": 64}, "1600 fps"),
        (["a.png"], "out.png", {}, "exactly two"),
        (["in.mp4", "in.mp4"], "out.png", {}, "not an 8-bit or 16-bit picture"),
        (["a.png", "small.png"], "out.png", {}, "31×20 16-bit RGB, but .* 8×8 8-bit grey"),
        (["a.png", "b.png"], "out.jpg", {}, "cannot hold"),
        (["a.png", "b.png"], "out.mp4", {}, "give pictures"),
        (["a.png", "b.png"], "out.png", {"fps": 60}, "--factor"),
    ],
)
def test_mistakes_are_named(tmp_path, network, video, inputs, output, options, message):
    two_pictures(tmp_path, dtype=np.uint16)
    cv2.imwrite(tmp_path / "small.png", np.zeros((8, 8), np.uint8))
    (tmp_path / "text.mp4").write_text("not a video")
    with pytest.raises(UhdnError, match=message):
        interpolate("", [tmp_path / name for name in inputs], tmp_path / output, **options)
    assert not list(tmp_path.glob("*out*"))
