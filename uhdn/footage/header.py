"""What a clip says about itself."""

from pydantic import BaseModel, ConfigDict

from uhdn.errors import FootageError, Reason
from uhdn.footage.orientation import Orientation

MAX_SIDE = 16384
UNTAGGED = 2
"""The code for "unspecified" in ITU-T H.273, whose numbers all colour tags here are."""
RGB_MATRIX = 0


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Tags(Record):
    """A stream's own account of its colour."""

    transfer: int = UNTAGGED
    primaries: int = UNTAGGED
    matrix: int = UNTAGGED
    full_range: bool = False
    dolby_vision: bool = False
    profile: str = ""
    """The name of a still's ICC profile."""


class Sidecar(Record):
    """What a Sony camera's XML adds."""

    gamma: str = ""
    gamut: str = ""
    capture_fps: float | None = None


class Development(Record):
    """How every frame of a RAW sequence is developed: as its first frame asks."""

    white_balance: tuple[float, float, float]
    origin: str
    """Of the white balance, in words."""
    flip: int


class Header(Record):
    """All that is needed to settle a clip's colour, also with the card offline."""

    width: int
    height: int
    codec: str
    bit_depth: int
    frame_estimate: int
    playback_fps: float | None
    capture_fps: float | None
    orientation: Orientation = Orientation()
    crop: tuple[int, int, int, int] = (0, 0, 0, 0)
    """What the container hides of each stored frame: top, bottom, left and right."""
    chroma_siting: tuple[float, float] = (0.0, 0.5)
    """Where a chroma sample lies between its first and last luma sample, across and down."""
    tags: Tags = Tags()
    sidecar: Sidecar = Sidecar()
    is_sequence: bool = False
    development: Development | None = None


def check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise FootageError(
            Reason.UNSUPPORTED,
            f"its frames are {width}×{height}; the limit is {MAX_SIDE} px a side",
        )
