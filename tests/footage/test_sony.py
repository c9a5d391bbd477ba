import struct

import pytest

from tests.footage.media import FULL, open_clip, patches, read_patches, x265
from uhdn.errors import FootageError, Reason


def xml(gamma="s-log3-cine", gamut="s-gamut3-cine", fps="119.88p", version="2.20"):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
    <NonRealTimeMeta xmlns="urn:schemas-professionalDisc:nonRealTimeMeta:ver.{version}">
      <VideoFormat><VideoFrame captureFps="{fps}" formatFps="23.98p"/></VideoFormat>
      <AcquisitionRecord><Group name="CameraUnitMetadataSet">
        <Item name="CaptureGammaEquation" value="{gamma}"/>
        <Item name="CaptureColorPrimaries" value="{gamut}"/>
      </Group></AcquisitionRecord>
    </NonRealTimeMeta>""".encode()


def embed(video, text):
    def box(kind, content):
        return struct.pack(">I4sI", 12 + len(content), kind, 0) + content

    with video.open("ab") as file:
        file.write(box(b"meta", box(b"hdlr", bytes(20)) + box(b"xml ", text + b"\0")))


@pytest.fixture
def video(tmp_path):
    path = tmp_path / "CLIP/C0001.MP4"
    codes = [(code, 512, 512) for code in (95, 420, 598, 598)]
    return patches(path, codes, "yuv422p10le", tags=FULL, fps=24, **x265())


@pytest.mark.parametrize(
    ("text", "described"),
    [
        (xml(), "S-Log3, S-Gamut3.Cine"),
        (xml("s-log3", "s-gamut3", version="2.00"), "S-Log3, S-Gamut3,"),
        (xml("s-log3", "s-gamut3-cine"), "S-Log3, S-Gamut3.Cine"),
        (xml("rec2100-hlg", "rec2020"), "HLG, BT.2020"),
        (xml("rec709", "rec709"), "SDR, BT.709"),
    ],
)
def test_the_sidecar_gives_gamma_gamut_and_capture_rate(video, text, described):
    video.with_name("C0001M01.XML").write_bytes(text)
    clip = open_clip(video)
    assert clip.colour.describe().startswith(described)
    assert clip.colour.describe().endswith("(from the camera's XML)")
    assert (clip.header.capture_fps, clip.header.playback_fps) == (119.88, 24)


def test_the_xml_inside_stands_in_for_a_missing_or_broken_sidecar(video):
    embed(video, xml(fps="100p"))
    assert read_patches(video)[:3, 0].tolist() == [0, 104, 209]
    sidecar = video.with_name("C0001M01.XML")
    sidecar.write_bytes(xml()[:150])
    assert open_clip(video).header.capture_fps == 100
    sidecar.write_bytes(xml())
    assert open_clip(video).header.capture_fps == 119.88
    assert open_clip(video, transfer="hlg").colour.transfer == "hlg"


@pytest.mark.parametrize("inside", [False, True])
def test_xml_above_16_mb_is_refused(video, inside):
    text = xml() + b" " * 17_000_000
    embed(video, text) if inside else video.with_name("C0001M01.XML").write_bytes(text)
    with pytest.raises(FootageError, match="the limit is 16 MB") as error:
        open_clip(video)
    assert error.value.reason == Reason.UNSUPPORTED


def test_entities_are_not_expanded(video):
    text = xml("&gamma;").replace(b"?>", b'?><!DOCTYPE a [<!ENTITY gamma "s-log3">]>')
    video.with_name("C0001M01.XML").write_bytes(text)
    with pytest.raises(FootageError) as error:
        open_clip(video)
    assert error.value.reason == Reason.UNDECLARED_LOG
