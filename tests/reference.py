"""The reference pages that follow from the code. `make reference` writes them."""

import json
from pathlib import Path

import click

from uhdn.cli import main
from uhdn.errors import Reason
from uhdn.recipe import load_recipe, recipe_keys
from uhdn.store.schemas import FORMAT_VERSION, SCHEMAS

ROOT = Path(__file__).parents[1]
MARK = "<!-- `make reference` writes all that follows. -->\n"


def table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def columns():
    text = f"\nThe current format version is {FORMAT_VERSION}.\n"
    for name, schema in SCHEMAS.items():
        rows = [(f"`{f.name}`", str(f.type), f.metadata[b"doc"].decode()) for f in schema]
        text += f"\n## {name}.parquet\n\n" + table(["Column", "Type", "Meaning"], rows)
    reasons = [(f"`{reason}`", reason.meaning) for reason in Reason]
    return text + "\n## Reasons\n\n" + table(["Reason", "Meaning"], reasons)


def keys():
    rows = []
    for key, field in recipe_keys():
        value = load_recipe().model_dump(mode="json")
        for part in key.split("."):
            value = value[part]
        rows.append((f"`{key}`", f"`{json.dumps(value)}`", field.description))
    return "\n" + table(["Key", "In `paper`", "Meaning"], rows)


def commands():
    text, top = (
        "",
        click.Context(main, info_name="uhdn", terminal_width=100, **main.context_settings),
    )
    for name in main.list_commands(top):
        if name not in ("ingest", "blur", "group", "flow", "crop"):
            command = main.get_command(top, name)
            usage = command.get_help(click.Context(command, top, name))
            text += f"\n## uhdn {name}\n\n```\n{usage}\n```\n"
    return text


PAGES = {"manifests/README.md": columns, "docs/recipes.md": keys, "docs/commands.md": commands}


def current(page):
    return (ROOT / page).read_text(encoding="utf-8").partition(MARK)[0] + MARK + PAGES[page]()


if __name__ == "__main__":
    for page in PAGES:
        (ROOT / page).write_text(current(page), encoding="utf-8")
