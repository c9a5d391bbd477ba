"""The end of a build: make its tables the dataset."""

from contextlib import suppress
from importlib import metadata
from pathlib import Path

from uhdn.curate.review import Verdicts, is_absolute
from uhdn.measure.flow.estimators import Estimator
from uhdn.passes.job import Job
from uhdn.passes.pipeline import Outcome
from uhdn.passes.previews import index_previews
from uhdn.progress import log
from uhdn.recipe import Recipe
from uhdn.store.dataset import Info
from uhdn.store.folder import commit

LIBRARIES = (
    "uhdn",
    "av",
    "numpy",
    "opencolorio",
    "opencv-python-headless",
    "rawpy",
    "scenedetect-headless",
    "torch",
)


def commit_outcome(job: Job, outcome: Outcome, review: Verdicts, estimator: Estimator) -> None:
    log.info("Committing %s samples", f"{len(outcome.tables['samples']):,}")
    info = Info(
        recipe=_publishable(job.recipe, review),
        weights_sha256=estimator.weights_sha256,
        libraries=_library_versions(),
        sides=outcome.sides,
    )
    index_previews(
        job.cache, {e.clip_id: job.scan(e.clip_id).key for e in job.usable()} | job.motion_keys
    )
    commit(job.root, job.previous, info, outcome.tables, job.staged)


def _publishable(recipe: Recipe, review: Verdicts) -> Recipe:
    """Without absolute paths: a LUT goes by its file's name, and a reviewed path by its ids."""
    fields = recipe.model_dump()
    for colour in (fields["colour"], *fields["colour"]["overrides"]):
        colour["lut"] = Path(colour["lut"]).name
    for key, entries in fields["review"].items():
        named = (review.meanings[e] if is_absolute(e) else [e] for e in entries)
        fields["review"][key] = [entry for ids in named for entry in ids]
    return Recipe.model_validate(fields)


def _library_versions() -> dict[str, str]:
    versions = {}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
