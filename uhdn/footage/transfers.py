"""The encodings that can be named in `colour.transfer`, in OpenColorIO's terms."""

from typing import NamedTuple

REC709 = "Linear Rec.709 (sRGB)"
REC2020 = "Linear Rec.2020"
P3 = "Linear P3-D65"
ADOBE_RGB = "Linear AdobeRGB"
SGAMUT3 = "Linear S-Gamut3"
SGAMUT3_CINE = "Linear S-Gamut3.Cine"


class Transfer(NamedTuple):
    title: str
    gamut: str
    """The linear colour space that goes with it, unless the file names another."""
    log_curve: str = ""
    full_range: bool = False
    """Whether its cameras record full range."""


TRANSFERS = {
    "sdr": Transfer("SDR", REC709),
    "hlg": Transfer("HLG", REC2020),
    "pq": Transfer("PQ", REC2020),
    "slog3": Transfer("S-Log3", SGAMUT3_CINE, "S-Log3 - Curve", full_range=True),
    "slog3-sgamut3": Transfer("S-Log3", SGAMUT3, "S-Log3 - Curve", full_range=True),
    "applelog": Transfer("Apple Log", REC2020, "Apple Log - Curve"),
    "applelog2": Transfer("Apple Log 2", "Linear Apple Wide Gamut", "Apple Log - Curve"),
    "bmdfilm5": Transfer(
        "Blackmagic Film 5", "Linear BMD WideGamut Gen5", "BMDFilm Gen5 Log - Curve"
    ),
    "clog2": Transfer("Canon Log 2", "Linear CinemaGamut D55", "C-Log2 - Curve", full_range=True),
    "clog3": Transfer("Canon Log 3", "Linear CinemaGamut D55", "C-Log3 - Curve", full_range=True),
    "davinci": Transfer(
        "DaVinci Intermediate", "Linear DaVinci WideGamut", "DaVinci Intermediate Log - Curve"
    ),
    "dlog": Transfer("D-Log", "Linear D-Gamut", "D-Log - Curve"),
    "log3g10": Transfer("RED Log3G10", "Linear REDWideGamutRGB", "Log3G10 - Curve"),
    "logc3": Transfer("ARRI LogC3", "Linear ARRI Wide Gamut 3", "ARRI LogC3 - Curve (EI800)"),
    "logc4": Transfer("ARRI LogC4", "Linear ARRI Wide Gamut 4", "ARRI LogC4 - Curve"),
    "vlog": Transfer("V-Log", "Linear V-Gamut", "V-Log - Curve", full_range=True),
}

# The rest of this file reads ITU-T H.273's code points.
SRGB_TAG = 13
TAGGED_TRANSFERS = {16: "pq", 18: "hlg"} | dict.fromkeys((1, 4, 5, 6, 7, 11, 12, 13, 14, 15), "sdr")
# BT.601's primaries are close to BT.709's, and phones put that tag on BT.709 pictures.
TAGGED_GAMUTS = {9: REC2020, 11: P3, 12: P3} | dict.fromkeys((1, 4, 5, 6, 7, 22), REC709)


class Matrix(NamedTuple):
    """The shares of red and blue in luma."""

    title: str
    red: float
    blue: float


BT601 = Matrix("BT.601", 0.299, 0.114)
BT709 = Matrix("BT.709", 0.2126, 0.0722)
BT2020 = Matrix("BT.2020", 0.2627, 0.0593)
TAGGED_MATRICES = {
    1: BT709,
    4: Matrix("FCC", 0.30, 0.11),
    5: BT601,
    6: BT601,
    7: Matrix("SMPTE 240M", 0.212, 0.087),
    9: BT2020,
}
