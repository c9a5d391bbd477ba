"""The demo's steps: render a shoot and build it, then train on it for a moment."""

from pathlib import Path
from typing import TYPE_CHECKING

from uhdn.api import build
from uhdn.demo.shoot import render_shoot
from uhdn.errors import UhdnError
from uhdn.measure.flow.weights import find_weights, named_weights
from uhdn.progress import log
from uhdn.store.cache import key_of
from uhdn.store.dataset import Dataset

if TYPE_CHECKING:
    from uhdn.inference.results import Evaluation

MARKER = ".uhdn-demo"
TRAINING_STEPS = 150


def build_demo(folder: Path, *, flow_weights: Path | None = None, device: str = "auto") -> Dataset:
    """Render `folder/footage`, and build it into `folder/dataset`."""
    if folder.exists() and not (folder / MARKER).exists() and any(folder.iterdir()):
        raise UhdnError(f"{folder} is not empty, and is not a demo's.\nName a new or empty folder.")
    try:
        weights, estimator = find_weights(flow_weights), "raft-large"
        log.info("The demo measures flow with RAFT-large.")
    except UhdnError as error:
        if named_weights(flow_weights):
            raise
        weights, estimator = None, "dis"
        log.warning("The demo measures flow with DIS, as it %s", str(error).splitlines()[0])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).touch()
    render_shoot(folder / "footage")
    return build(
        folder / "footage",
        folder / "dataset",
        recipe="paper",
        settings={"flow.estimator": estimator, "crops.total": 48, "split.test_groups": 1},
        flow_weights=weights,
        device=device,
    )


def train_demo(dataset: Dataset, folder: Path) -> "Evaluation":
    """Train `tiny` briefly in `folder`, and score it on the test split."""
    from uhdn.inference.evaluate import evaluate
    from uhdn.training import train

    # A run belongs to its samples, and those change with the estimator.
    run = folder / f"run-{key_of(list(dataset.samples['sample_id']))[:6]}"
    weights = train(dataset.root, run, model="tiny", steps=TRAINING_STEPS, batch_size=4)
    return evaluate(weights, dataset.root)
