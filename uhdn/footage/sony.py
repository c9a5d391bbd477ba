"""The XML of a Sony clip, which alone says that it is S-Log3 and how fast it was captured."""

import os
import re
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from uhdn.errors import FootageError, Reason
from uhdn.footage.boxes import Extent, find_box
from uhdn.footage.header import Sidecar

MAX_XML_BYTES = 16_000_000


def read_sidecar(video: Path) -> Sidecar:
    """Each fact from C0001M01.XML beside C0001.MP4, else from the copy inside the video."""
    names = (f"{video.stem}{ending}" for ending in ("M01.XML", "M01.xml", "m01.xml"))
    beside = next(filter(os.path.isfile, map(video.with_name, names)), None)
    facts = _facts(beside, Extent(0, beside.stat().st_size)) if beside else {}
    if len(facts) < len(Sidecar.model_fields):
        with video.open("rb") as file:
            inside = find_box(file, b"meta", b"xml ")
        facts = (_facts(video, inside) if inside else {}) | facts
    return Sidecar.model_validate(facts)


def _facts(path: Path, extent: Extent) -> dict[str, object]:
    size = max(extent.stop - extent.start, 0)
    if size > MAX_XML_BYTES:
        detail = f"the XML in {path.name!r} is {size / 1e6:.1f} MB; the limit is 16 MB"
        raise FootageError(Reason.UNSUPPORTED, detail)
    with path.open("rb") as file:
        file.seek(extent.start)
        text = file.read(size)
    try:
        root: Element = fromstring(text.rstrip(b"\0"))
    except (ParseError, ValueError, LookupError):  # Malformed; entities; an unknown encoding.
        return {}
    items = {item.get("name"): item.get("value", "") for item in root.iterfind(".//{*}Item")}
    rates = (_rate(frame.get("captureFps", "")) for frame in root.iterfind(".//{*}VideoFrame"))
    facts = {
        "gamma": items.get("CaptureGammaEquation", "").strip().lower()[:40],
        "gamut": items.get("CaptureColorPrimaries", "").strip().lower()[:40],
        "capture_fps": next(rates, None),
    }
    return {name: value for name, value in facts.items() if value}


def _rate(text: str) -> float | None:
    match = re.match(r"\d{1,5}(\.\d+)?", text.strip())
    return float(match[0]) if match else None
