"""Find footage, and read exact, upright, display-ready frames from it.

    source = find_sources(Path("card"))[0]
    header = probe(source)
    clip = Clip(source, header, resolve_colour(source, header, recipe.colour))
    for frame in clip.frames():
        frame.rgb()

`colour` explains how a clip's encoding is settled, `mapping` what is done to its pixels, `decoder`
how damage is traced, and `seeking` how a read that starts midway stays exact.
"""

from uhdn.footage.clip import Clip
from uhdn.footage.colour import Colour, check_colour_settings, resolve_colour
from uhdn.footage.container import open_container, video_stream
from uhdn.footage.discovery import find_sources
from uhdn.footage.frame import Frame, Mark, Span
from uhdn.footage.header import Header
from uhdn.footage.orientation import Orientation
from uhdn.footage.probing import probe
from uhdn.footage.source import Source

__all__ = [
    "Clip",
    "Colour",
    "Frame",
    "Header",
    "Mark",
    "Orientation",
    "Source",
    "Span",
    "check_colour_settings",
    "find_sources",
    "open_container",
    "probe",
    "resolve_colour",
    "video_stream",
]
