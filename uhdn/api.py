"""The calls that put a build together."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypedDict, Unpack, get_args

import pandas as pd

from uhdn.curate import advice
from uhdn.curate.review import resolve_review
from uhdn.errors import UhdnError
from uhdn.measure.flow.estimators import Estimator
from uhdn.measure.flow.weights import named_weights
from uhdn.passes.clips import Memory, clips_table
from uhdn.passes.committing import commit_outcome
from uhdn.passes.executor import open_executor
from uhdn.passes.identity import forget_strays
from uhdn.passes.ingest import find_footage, ingest
from uhdn.passes.job import Job
from uhdn.passes.pipeline import Stage, run_passes
from uhdn.progress import log
from uhdn.recipe import Recipe, expand, load_recipe
from uhdn.store.cache import Cache
from uhdn.store.dataset import PRIVATE, Dataset, is_dataset, open_dataset
from uhdn.store.folder import CACHE, RECIPE, check_folder, claim
from uhdn.store.recipes import write_recipe

Sources = str | Path | Iterable[str | Path]


class Options(TypedDict, total=False):
    """The keywords of `build`, which are those of `run_until`."""

    recipe: str | Path | Recipe | None
    settings: Mapping[str, object] | None
    flow_weights: str | Path | None
    device: str
    workers: int | None
    ray: str | None
    resplit: bool


def build(sources: Sources, output: str | Path, **options: Unpack[Options]) -> Dataset:
    """Add `sources` to the dataset in `output`, bring it in line with its recipe, and report.

    Only what was never measured is measured, so the same call also resumes a broken build.
    """
    run_until("crop", sources, output, **options)
    return open_dataset(output)


def run_until(
    stage: Stage,
    sources: Sources,
    output: str | Path,
    *,
    recipe: str | Path | Recipe | None = None,
    settings: Mapping[str, object] | None = None,
    flow_weights: str | Path | None = None,
    device: str = "auto",
    workers: int | None = None,
    ray: str | None = None,
    resplit: bool = False,
) -> dict[str, pd.DataFrame]:
    """Run a build as far as `stage`, and give its tables by name. Only `crop` commits.

    `recipe` is a bundled name, a file or a `Recipe`; by default the dataset's own, or else `paper`.
    `settings` lays dotted keys over it, such as `{"flow.min_px": 5}`.
    """
    if stage not in get_args(Stage):
        raise UhdnError(f"there is no stage {stage!r}. Choose from {', '.join(get_args(Stage))}.")
    root = expand(output).absolute()
    roots = [sources] if isinstance(sources, str | Path) else sources

    # Whatever can be refused at once is refused before the folder is touched.
    check_folder(root)
    stored = _stored_recipe(root)
    resolved = load_recipe(recipe or stored, settings)
    memory = Memory.load(root)
    found = find_footage(list(map(expand, roots)), memory, dataset=root)
    weights = named_weights(flow_weights) or memory.weights
    estimator = Estimator.find(resolved.flow, weights) if stage in ("flow", "crop") else None

    with (
        open_executor(device=device, workers=workers, ray=ray) as executor,
        claim(root) as previous,
        Cache(root / CACHE) as cache,
    ):
        weights_file = [estimator.weights] if estimator and estimator.weights else []
        executor.check_access([root / PRIVATE, *weights_file, *(source.path for source in found)])
        memory = Memory.load(root)  # Again, now that no one else can change it.
        entries = ingest(found, memory, resolved, executor)
        sides = list(previous.info.sides) if previous and not resplit else []
        job = Job(root, resolved, previous, cache, executor, entries, sides)
        forget_strays(job)
        if not entries:
            raise UhdnError("all the footage is offline, and was never read. Mount its card.")
        # What is typed now is read afresh, and what was stored keeps its meaning.
        typed = recipe or any(key.startswith("review") for key in settings or {})
        earlier = {} if typed else memory.reviewed
        review = resolve_review(resolved.review, clips_table(entries.values()), earlier=earlier)
        outcome = run_passes(job, stage, review, estimator)
        executor.dismiss("decode")

        trial = stage != "crop" and previous is not None
        Memory(
            clips=[entry.seen for entry in entries.values()],
            weights=weights if weights and weights.is_file() else None,
            reviewed=memory.reviewed if trial else review.meanings,
        ).save(root)
        if not trial:
            write_recipe(root / RECIPE, resolved)
        elif resolved != load_recipe(stored):
            log.info("These settings are a trial. Give them to `uhdn build` to keep them.")
        if stage == "crop":
            from uhdn.report.page import write_report  # It is slow to import.

            assert estimator
            commit_outcome(job, outcome, review, estimator)
            write_report(root)
    if stage != "ingest":  # Whose own table says it.
        for line in advice.dropped_clips(outcome.tables["clips"].query("online")):
            log.warning("Left out %s", line)
    return outcome.tables


def _stored_recipe(root: Path) -> str | Path | Recipe:
    """The recipe to start from. Opening the dataset also refuses a newer or damaged one."""
    committed = open_dataset(root).recipe if is_dataset(root) else "paper"
    return root / RECIPE if (root / RECIPE).exists() else committed
