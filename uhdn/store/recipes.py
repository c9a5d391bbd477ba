"""Write a recipe to a file that its user may have edited, keeping their comments and layout."""

import tomllib
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from uhdn.errors import UhdnError
from uhdn.recipe import Recipe, load_recipe
from uhdn.store.files import write_text


def write_recipe(path: Path, recipe: Recipe) -> None:
    text = as_toml(recipe)
    # A file that is absent or broken is written afresh, as is one whose layout tomlkit garbles.
    with suppress(UhdnError, ValueError):
        if load_recipe(path) == recipe:
            return
        edited = as_toml(recipe, over=path.read_text(encoding="utf-8-sig"))
        if tomllib.loads(edited) == recipe.model_dump(mode="json"):
            text = edited
    write_text(path, text)


def as_toml(recipe: Recipe, *, over: str = "") -> str:
    document = tomlkit.parse(over)
    _update(document, recipe.model_dump(mode="json"))
    return document.as_string()


def _update(table: MutableMapping[str, Any], values: Mapping[str, Any]) -> None:
    for key, value in values.items():
        if isinstance(value, dict):
            _update(table.setdefault(key, {}), value)
        elif isinstance(value, list) and table.get(key) != value:
            if not isinstance(table.get(key), list) or not table[key] or not value:
                table[key] = tomlkit.array().multiline(bool(value))
            _update_list(table[key], value)
        elif table.get(key) != value:
            table[key] = value


def _update_list(entries: list[Any], wanted: list[Any]) -> None:
    """Entry by entry, so that those which stay in order keep their comments."""
    for index, entry in enumerate(wanted):
        if entry in entries[index:]:
            while entries[index] != entry:
                del entries[index]
        else:
            entries.insert(index, entry)
    while len(entries) > len(wanted):
        del entries[-1]
