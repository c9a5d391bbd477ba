"""A build's settings: what each key means and may hold. The defaults are in `paper.toml`."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic.fields import FieldInfo

from uhdn.errors import UhdnError


def expand(path: str | Path) -> Path:
    """With `~` as the home folder. Unlike pathlib, it leaves `~name` alone if that is no user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _listed(value: object) -> object:
    """Let one entry stand for a list of one."""
    return [value] if isinstance(value, str) else value


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_not_one(cls, value: object, info: ValidationInfo) -> object:
        if (
            isinstance(value, bool)
            and cls.model_fields[str(info.field_name)].annotation is not bool
        ):
            raise ValueError("It is not a switch")
        return value


class ColourOverride(Section):
    match: str = Field(min_length=1)
    """A pattern for the `source` of the clips that this applies to."""
    transfer: str = "auto"
    lut: str = ""


class Colour(Section):
    transfer: str
    """How to read footage that is tagged wrongly or not at all; `auto` trusts the file."""
    lut: str
    """A `.cube` file that takes the footage's own RGB to display BT.709; empty for none."""
    bit_depth: Literal[8, 16]
    """Of the PNGs. 16 keeps the precision of 10-bit sources."""
    overrides: tuple[ColourOverride, ...]
    """Tables of `match`, `transfer` and `lut` for some sources only. The last match wins."""


class Shots(Section):
    threshold: float = Field(gt=0)
    """The cut score at which a new shot starts. Lower finds more cuts."""


class Blur(Section):
    enabled: bool
    """Drop blurry shots and groups. Sharpness is recorded either way."""
    min_sharpness: float = Field(ge=0)
    """The least sharpness that is kept."""


class Similar(Section):
    enabled: bool
    """Drop further takes of a scene. Scenes are recorded, and kept on one side, either way."""
    keep: int = Field(ge=1)
    """Shots kept of each scene."""
    min_score: float = Field(gt=0, le=1)
    """The background similarity at which two shots are one scene."""


class Groups(Section):
    length: int = Field(ge=3, le=99)
    """Frames in a group; odd."""
    step: int = Field(ge=1, le=1000)
    """Source frames from one frame of a group to the next."""
    per_shot: int = Field(ge=0)
    """Groups measured in each shot: the liveliest, spread over it. 0 takes all."""

    @field_validator("length")
    @classmethod
    def _has_a_middle(cls, length: int) -> int:
        if length % 2 == 0:
            raise ValueError("It must be odd, so that one frame lies halfway")
        return length

    @property
    def span(self) -> int:
        """Source frames from a group's first frame to its last."""
        return (self.length - 1) * self.step


class Flow(Section):
    estimator: Literal["raft-large", "dis"]
    """`dis` is OpenCV's: it needs no weights and is far quicker, but loses large motion."""
    height: int = Field(ge=64, le=4320)
    """Flow is computed with the shorter side at most this long. Nothing is enlarged."""
    min_px: float = Field(ge=0)
    """The least mean motion of a group, first frame to last, in source pixels."""
    exact: bool
    """Run RAFT as torchvision does: all 12 iterations, in float32."""


class Split(Section):
    test_groups: int = Field(ge=0, le=1000)
    """Groups in the test set, each from another clip."""


class Crops(Section):
    size: int = Field(ge=16, le=16384)
    """Side of a training crop, in source pixels."""
    total: int = Field(ge=1, le=10**12)
    """Training crops, shared evenly among the training groups."""
    min_px: float = Field(ge=0)
    """The least mean motion of a crop, in source pixels."""
    max_motion: float = Field(gt=0)
    """The most mean motion of a crop, as a multiple of its size."""
    min_texture: float = Field(ge=0)
    """The least texture of a crop: its mean local contrast, in 8-bit levels."""


class Review(Section):
    keep: Annotated[tuple[str, ...], BeforeValidator(_listed)]
    """Sources, folders or ids to keep whatever the filters say."""
    drop: Annotated[tuple[str, ...], BeforeValidator(_listed)]
    """Sources, folders or ids to leave out."""


class Recipe(Section):
    seed: int = Field(ge=0, lt=2**63)
    """Fixes the test set and the crop positions."""
    colour: Colour
    shots: Shots
    blur: Blur
    similar: Similar
    groups: Groups
    flow: Flow
    split: Split
    crops: Crops
    review: Review


def recipe_keys(section: type[Section] = Recipe) -> Iterator[tuple[str, FieldInfo]]:
    """Every dotted key, with its field."""
    for name, field in section.model_fields.items():
        kind = field.annotation
        if isinstance(kind, type) and issubclass(kind, Section):
            yield from ((f"{name}.{key}", inner) for key, inner in recipe_keys(kind))
        else:
            yield name, field


def load_recipe(
    recipe: str | Path | Recipe = "paper", settings: Mapping[str, object] | None = None
) -> Recipe:
    """Lay a bundled recipe or a TOML file over `paper`, and dotted `settings` over that."""
    own = _flatten(recipe.model_dump()) if isinstance(recipe, Recipe) else _read(recipe)
    flat = _read("paper") | own | _anchor(_flatten(settings or {}), Path.cwd())
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        _check_key(key)
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    try:
        return Recipe.model_validate(nested)
    except ValidationError as error:
        raise UhdnError(_in_words(error)) from None


def parse_setting(text: str) -> tuple[str, object]:
    """Read `KEY=VALUE`, where VALUE is TOML or, to spare the shell's quoting, bare text."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise UhdnError(f"{text!r} has no value. Write KEY=VALUE, such as flow.min_px=5.")
    is_list = get_origin(_check_key(key).annotation) is tuple
    with suppress(tomllib.TOMLDecodeError):
        if not is_list or re.search("[\"']", value):
            return key, tomllib.loads(f"value = {value}")["value"]
    if not is_list:
        return key, value
    entries = value.removeprefix("[").removesuffix("]").split(",")
    return key, [entry.strip() for entry in entries if entry.strip()]


def _in_words(error: ValidationError) -> str:
    problem = error.errors()[0]
    names = [part for part in problem["loc"] if isinstance(part, str)]
    if problem["type"] in ("missing", "extra_forbidden"):
        fault = "needs" if problem["type"] == "missing" else "has no key"
        keys = ", ".join(ColourOverride.model_fields)
        return f"a table in {'.'.join(names[:-1])} {fault} `{names[-1]}`. Its keys are {keys}."
    rule = problem["msg"].removeprefix("Value error, ")
    return f"{'.'.join(names)} cannot be {problem['input']!r}. {rule}."


def _read(recipe: str | Path) -> dict[str, Any]:
    bundled = {
        file.name.removesuffix(".toml"): file
        for file in resources.files("uhdn.pipelines").iterdir()
        if file.name.endswith(".toml")
    }
    try:
        text = bundled.get(str(recipe), expand(recipe)).read_text(encoding="utf-8-sig")
        return dict(_anchor(_flatten(tomllib.loads(text)), expand(recipe).absolute().parent))
    except OSError as error:
        raise UhdnError(
            f"cannot read the recipe {recipe}: {error.strerror}.\n"
            f"Name a TOML file, or one of: {', '.join(sorted(bundled))}."
        ) from None
    except UnicodeDecodeError:
        raise UhdnError(f"the recipe {recipe} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UhdnError(f"the recipe {recipe} is not valid TOML: {error}.") from None


def _flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        is_table = isinstance(value, Mapping)
        flat |= _flatten(value, f"{prefix}{key}.") if is_table else {prefix + key: value}
    return flat


def _anchor(value: Any, folder: Path, key: str = "") -> Any:
    """Make every LUT's path absolute, from the folder where it was written."""
    if isinstance(value, Mapping):
        return {name: _anchor(inner, folder, name) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_anchor(inner, folder) for inner in value]
    if key in ("lut", "colour.lut") and value and isinstance(value, str | Path):
        return str(folder / expand(value))
    return value


def _check_key(key: str) -> FieldInfo:
    fields = dict(recipe_keys())
    if key not in fields:
        same_name = [known for known in fields if known.endswith(f".{key}")]
        nearest = same_name or difflib.get_close_matches(key.lower(), fields, n=1, cutoff=0)
        raise UhdnError(f"there is no recipe key {key!r}. Did you mean {' or '.join(nearest)}?")
    return fields[key]
