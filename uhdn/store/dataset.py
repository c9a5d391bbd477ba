"""Reading a built dataset."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import BaseModel

from uhdn.errors import UhdnError
from uhdn.recipe import Recipe
from uhdn.store.names import frame_names
from uhdn.store.schemas import FORMAT_VERSION, SCHEMAS

MANIFESTS = "manifests"
INFO = "dataset.json"
PRIVATE = ".uhdn"
REPLACED = f"{PRIVATE}/replaced"


class Side(BaseModel, frozen=True):
    """Frames of a clip that are committed to one side of the split."""

    clip_id: str
    first_frame: int
    last_frame: int
    split: Literal["train", "test"]


class Info(BaseModel, frozen=True):
    """How the manifests beside it were made. It holds no absolute path."""

    format_version: int = FORMAT_VERSION
    recipe: Recipe
    weights_sha256: str | None = None
    libraries: dict[str, str] = {}
    sides: list[Side] = []


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A dataset's four manifests, all from one commit."""

    root: Path
    info: Info
    clips: pd.DataFrame
    shots: pd.DataFrame
    groups: pd.DataFrame
    samples: pd.DataFrame

    def __repr__(self) -> str:
        return f"Dataset({str(self.root)!r}, {len(self.samples)} samples)"

    @property
    def recipe(self) -> Recipe:
        return self.info.recipe

    def frame_paths(self, path: str) -> list[Path]:
        """The PNG files, in order, of the sample with this `path`."""
        return [self.root / path / name for name in frame_names(self.recipe.groups.length)]


def is_dataset(root: Path) -> bool:
    return _current(root) is not None


def open_dataset(root: str | Path) -> Dataset:
    """Read the dataset in `root`. It is safe to call while a build runs there."""
    root = Path(root)
    while commit := _current(root):
        folder = commit[0]
        try:
            info = _read_info(folder / INFO)
            tables = {name: _read_manifest(folder / f"{name}.parquet") for name in SCHEMAS}
        except UhdnError:
            if _current(root) == commit:
                raise
        else:
            if _current(root) == commit:
                return Dataset(root, info, **tables)
    raise UhdnError(
        f"{root} holds no uhdn dataset (there is no {MANIFESTS}/{INFO}).\n"
        "Name the folder that was given to `uhdn build -o`, once that build has finished."
    )


def _current(root: Path) -> tuple[Path, int] | None:
    """The folder of the last whole commit, and a number that tells it from the next."""
    # A switch moves MANIFESTS to REPLACED and back, so it may pass between the first two looks.
    for folder in (root / MANIFESTS, root / REPLACED, root / MANIFESTS):
        with suppress(FileNotFoundError, NotADirectoryError):
            return folder, (folder / INFO).stat().st_ino
    return None


def _read_info(path: Path) -> Info:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise UhdnError(
                f"{path.parents[1]} has format version {fields['format_version']}, and this uhdn "
                f"reads up to version {FORMAT_VERSION}. Upgrade uhdn."
            )
        return Info.model_validate(fields)
    except (OSError, ValueError, KeyError, TypeError):
        raise UhdnError(f"{path} is damaged. Restore it from a copy.") from None


def _read_manifest(path: Path) -> pd.DataFrame:
    try:
        with path.open("rb") as file:
            return pd.read_parquet(file)
    except (OSError, ValueError):
        raise UhdnError(f"{path} is missing or damaged. Restore it from a copy.") from None
