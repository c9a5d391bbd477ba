"""The kinds of video file that can be written, and the codecs that players expect in each."""

from pathlib import Path
from typing import NamedTuple

from uhdn.errors import UhdnError


class Container(NamedTuple):
    muxer: str
    video_encoders: tuple[str, ...]
    """The first that can hold the source's pixel format and size is used."""
    copied_sound: tuple[str, ...]
    """Sound in these codecs is carried over as it is."""
    lossy_sound: str
    lossless_sound: str = "pcm_s24le"

    def can_copy(self, codec: str, sample_rate: int) -> bool:
        too_slow = codec == "mp3" and self.muxer == "mp4" and sample_rate < 16_000
        return codec in self.copied_sound and not too_slow

    @property
    def has_edit_lists(self) -> bool:
        """Whether it can hide the start of a track that is copied."""
        return self.muxer in ("mp4", "mov")


_PCM = "pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be", "pcm_s32le", "pcm_s32be", "pcm_f32le"
_SOUND = "aac", "ac3", "eac3", "mp3", "alac", *_PCM
_VIDEO = "libx264", "libx265", "libvpx-vp9", "ffv1"
_MP4 = Container("mp4", _VIDEO, (*_SOUND, "flac", "opus"), "aac")

CONTAINERS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": Container("mov", _VIDEO[:2], _SOUND, "aac"),
    ".mkv": Container("matroska", _VIDEO, (*_SOUND, "flac", "opus", "vorbis", "dts", "mp2"), "aac"),
    ".webm": Container("webm", ("libvpx-vp9",), ("opus", "vorbis"), "libopus", "libopus"),
}


def container_for(output: Path) -> Container:
    if output.suffix.lower() not in CONTAINERS:
        raise UhdnError(f"cannot write a video to {output}.\nEnd it in {', '.join(CONTAINERS)}.")
    return CONTAINERS[output.suffix.lower()]
