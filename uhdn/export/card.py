"""The dataset card: what the manifests say of a dataset, and how to load this layout of it."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from uhdn.export.folders import triplet
from uhdn.export.shards import COLUMNS
from uhdn.report.formats import markdown_text
from uhdn.report.rows import PAPER
from uhdn.report.table1 import format_stats, stats
from uhdn.store.dataset import Dataset
from uhdn.store.schemas import SCHEMAS


def dataset_card(dataset: Dataset, format: str) -> str:
    """Markdown, under the header that the Hugging Face Hub reads. It names no licence."""
    rows = stats(dataset)
    templates = Environment(
        loader=PackageLoader("uhdn.export", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return templates.get_template("card.md.j2").render(
        name=markdown_text(dataset.root.resolve().name),
        format=format,
        paper=PAPER,
        info=dataset.info,
        recipe=dataset.recipe,
        counts={row.split: row.count for row in rows},
        clip_count=dataset.samples["clip_id"].nunique(),
        group_count=dataset.samples["group_id"].nunique(),
        triplet=triplet(dataset.recipe.groups.length),
        table1=format_stats(rows, "markdown"),
        columns={
            field.name: SCHEMAS["samples"].field(field.name).metadata[b"doc"].decode()
            for field in COLUMNS
            if format != "vimeo" or field.name != "sha256"
        },
    )
