"""Settle how a clip's colour is encoded.

The recipe's word comes first, then the camera's XML, then the stream's tags, then convention.
Where a guess could be badly wrong, as with Log, the clip is refused instead.
"""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from unicodedata import normalize

from uhdn import recipe
from uhdn.errors import FootageError, Reason, UhdnError
from uhdn.footage import transfers as known
from uhdn.footage.header import RGB_MATRIX, UNTAGGED, Header
from uhdn.footage.lut import Lut, open_lut
from uhdn.footage.source import Source
from uhdn.footage.transfers import TRANSFERS, Matrix

MAPPING_VERSION = 1
"""Raise this with any change to the pixels that a `Colour` gives."""

_Rule = recipe.Colour | recipe.ColourOverride
_SILENT = (0, UNTAGGED, 3)  # Some muxers write the reserved codes for "unspecified".


@dataclass(frozen=True)
class Colour:
    """One clip's fixed mapping from code values to display-ready BT.709."""

    encoding: str
    """A name in `TRANSFERS`, or `raw`."""
    gamut: str
    matrix: Matrix
    full_range: bool
    srgb_curve: bool = False
    lut: Lut | None = None
    authority: str = field(default="", compare=False)

    @property
    def transfer(self) -> str:
        """As the manifest gives it."""
        return "lut" if self.lut else self.encoding.partition("-")[0]

    @property
    def key(self) -> str:
        """All that affects the pixels."""
        curve = [self.lut.digest] if self.lut else [self.transfer, self.gamut, self.srgb_curve]
        return "|".join(map(str, [MAPPING_VERSION, self.matrix.title, self.full_range, *curve]))

    @property
    def is_overridden(self) -> bool:
        """Whether one of `colour.overrides` singled this clip out."""
        return self.authority == "from colour.overrides"

    def code_range(self, bit_depth: int) -> tuple[int, int]:
        """The codes of nominal black and white."""
        if self.full_range:
            return 0, (1 << bit_depth) - 1
        return 16 << (bit_depth - 8), 235 << (bit_depth - 8)

    def describe(self) -> str:
        """How the clip is read, and on whose word."""
        if self.encoding == "raw":
            return f"RAW ({self.authority})"
        gamut = self.gamut.removeprefix("Linear ").removesuffix(" (sRGB)").replace("Rec.", "BT.")
        parts = [self.lut.path.name] if self.lut else [TRANSFERS[self.encoding].title, gamut]
        if self.matrix != (known.BT2020 if self.gamut == known.REC2020 else known.BT709):
            parts.append(f"{self.matrix.title} matrix")
        parts.append("full range" if self.full_range else "limited range")
        return f"{', '.join(parts)} ({self.authority})"


def check_colour_settings(settings: recipe.Colour, names: Sequence[str]) -> None:
    """Refuse an unknown transfer, a bad LUT, or an override that matches none of `names`."""
    rules: list[_Rule] = [settings, *settings.overrides]
    for rule in rules:
        _declared(rule.transfer)
        if rule.lut:
            open_lut(rule.lut)
    for override in settings.overrides:
        if names and not any(_matches(override.match, name) for name in names):
            nearest = difflib.get_close_matches(override.match, names, n=1, cutoff=0)[0]
            raise UhdnError(
                f"colour.overrides: {override.match!r} matches no source.\n"
                f"Sources have names such as {nearest!r}."
            )


def resolve_colour(source: Source, header: Header, settings: recipe.Colour) -> Colour:
    """How to read a clip, or a `FootageError` if that cannot be known."""
    if header.development:
        why = f"white balance {header.development.origin}"
        return Colour("raw", known.REC709, known.BT709, full_range=True, authority=why)
    matching = [rule for rule in settings.overrides if _matches(rule.match, source.name)]
    rule: _Rule = matching[-1] if matching else settings
    declared, lut = _declared(rule.transfer), open_lut(rule.lut) if rule.lut else None
    if declared or lut:
        encoding = declared or _sidecar_encoding(header) or _tagged_encoding(header) or "sdr"
        key = "overrides" if rule is not settings else "lut" if lut else "transfer"
        authority = f"from colour.{key}"
    else:
        encoding, authority = _detect(header)
    tags = header.tags
    gamut = known.REC709 if lut else _gamut(header, encoding)
    # Decoders report limited range for a stream that says nothing, so only a tagged one counts.
    full_range = tags.full_range or (TRANSFERS[encoding].full_range and tags.matrix in _SILENT)
    srgb_curve = encoding == "sdr" and gamut != known.REC709 and tags.transfer == known.SRGB_TAG
    matrix = _matrix(header, encoding, gamut)
    return Colour(encoding, gamut, matrix, full_range, srgb_curve, lut, authority)


def _matches(pattern: str, name: str) -> bool:
    """Whether a pattern covers whole consecutive parts of a source's name, in any case."""
    if pattern == name:
        return True
    pattern, name = (normalize("NFC", text).casefold() for text in (pattern, name))
    pattern = pattern.removeprefix("./").strip("/")
    return f"/{pattern}/" in f"/{name}/" or fnmatchcase(f"/{name}/", f"*/{pattern}/*")


def _declared(text: str) -> str | None:
    """The transfer that a setting names, however it is punctuated; None for `auto`."""
    names = {name.replace("-", ""): name for name in ("auto", *TRANSFERS)}
    plain = re.sub(r"[-_. ]", "", text.lower())
    if plain not in names:
        nearest = names[difflib.get_close_matches(plain, names, n=1, cutoff=0)[0]]
        raise UhdnError(
            f"there is no transfer {text!r}. Did you mean {nearest}?\n"
            f"Choose from {', '.join(names.values())}, or give a .cube file in colour.lut."
        )
    return None if plain == "auto" else names[plain]


def _sidecar_encoding(header: Header) -> str | None:
    gamma = header.sidecar.gamma.replace("-", "")
    if "slog3" in gamma:
        return "slog3" if "cine" in (header.sidecar.gamut or gamma) else "slog3-sgamut3"
    return "hlg" if "hlg" in gamma else None


def _tagged_encoding(header: Header) -> str | None:
    return known.TAGGED_TRANSFERS.get(header.tags.transfer)


def _detect(header: Header) -> tuple[str, str]:
    tags, gamma = header.tags, header.sidecar.gamma
    if encoding := _sidecar_encoding(header):
        return encoding, "from the camera's XML"
    if "log" in gamma:
        detail = f"the camera's XML says {gamma!r}, which is not built in; set colour.lut"
        raise FootageError(Reason.UNDECLARED_LOG, detail)
    if encoding := _tagged_encoding(header):
        return encoding, "from its tags"
    if tags.transfer not in _SILENT:
        raise _unknown(f"transfer tag {tags.transfer}")
    if gamma:
        return "sdr", "from the camera's XML"
    if header.bit_depth >= 10 and tags.full_range and not header.is_sequence:
        raise FootageError(
            Reason.UNDECLARED_LOG,
            f"untagged {header.bit_depth}-bit full-range video is probably Log; declare it, "
            "as in --set colour.transfer=slog3 (or sdr), or in colour.overrides",
        )
    return "sdr", "untagged, so assumed"


def _gamut(header: Header, encoding: str) -> str:
    tags, transfer = header.tags, TRANSFERS[encoding]
    said = header.sidecar.gamut
    if encoding == "slog3" and "gamut3" in said and "cine" not in said:
        return known.SGAMUT3
    if transfer.log_curve:
        return transfer.gamut
    if _tagged_encoding(header) not in (None, encoding):
        return transfer.gamut  # Tags that have the transfer wrong are not believed on this either.
    if tags.primaries in known.TAGGED_GAMUTS:
        return known.TAGGED_GAMUTS[tags.primaries]
    if tags.primaries not in _SILENT and _tagged_encoding(header):
        raise _unknown(f"primaries tag {tags.primaries}")
    if "prophoto" in (said := said or tags.profile.lower()):
        raise _unknown("ProPhoto profile")
    hints = {"709": known.REC709, "2020": known.REC2020, "p3": known.P3, "adobe": known.ADOBE_RGB}
    return next((gamut for hint, gamut in hints.items() if hint in said), transfer.gamut)


def _matrix(header: Header, encoding: str, gamut: str) -> Matrix:
    tag = header.tags.matrix
    if tag in known.TAGGED_MATRICES:
        return known.TAGGED_MATRICES[tag]
    if tag not in _SILENT:
        detail = f"its colour matrix (tag {tag}) is not supported; convert it to YCbCr or RGB first"
        raise FootageError(Reason.UNSUPPORTED, detail)
    if tag != RGB_MATRIX and gamut == known.REC2020:
        return known.BT2020
    shorter, longer = sorted((header.width, header.height))
    standard_definition = longer < 1280 and shorter <= 576
    is_601 = tag != RGB_MATRIX and encoding == "sdr" and standard_definition
    return known.BT601 if is_601 else known.BT709


def _unknown(what: str) -> FootageError:
    return FootageError(Reason.UNSUPPORTED, f"its {what} is not supported; set colour.lut")
