"""A whole training run: set up, resume, step, validate and save."""

import hashlib
import math
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import torch
from torch import Tensor

from uhdn.errors import UhdnError
from uhdn.measure.device import pick_device
from uhdn.model import Interpolator, ModelConfig, read_config
from uhdn.networks import load_model, new_model
from uhdn.progress import log, track
from uhdn.training.batches import Batch, Batches, load
from uhdn.training.folder import RunFolder
from uhdn.training.logs import Logs
from uhdn.training.loss import TERMS
from uhdn.training.optimiser import learning_rate
from uhdn.training.samples import Roots, Sample, find_samples, hold_out
from uhdn.training.settings import TrainSettings, resolve
from uhdn.training.team import join_team
from uhdn.training.trainer import Trainer
from uhdn.training.triplets import Drawer, fitting_crop
from uhdn.training.validation import PREVIEWS, Validation

LOG_STEPS = 10
VALIDATIONS = 20
CHECKPOINT_S = 300


def train(
    datasets: Roots,
    run: str | Path,
    *,
    model: str = "paper",
    steps: int | None = None,
    batch_size: int | None = None,
    where: str = "",
    settings: Mapping[str, object] | None = None,
    init: str | Path | None = None,
    device: str = "auto",
    precision: str = "auto",
    accumulate: int = 1,
    workers: int | None = None,
    compiled: bool = False,
    flow_weights: Path | None = None,
) -> Path:
    """Train the preset `model` in the folder `run`, or resume it, and return the weights' path.

    `settings` are those of `TrainSettings`, and `model.KEY` for those of `ModelConfig`. `init`
    names weights to start from. The arguments from `device` on may change when a run resumes.
    """
    named = {"steps": steps, "batch_size": batch_size}
    given = {**(settings or {}), **{key: v for key, v in named.items() if v is not None}}
    config, recipe = resolve(model, given)
    if precision not in ("auto", "mixed", "float32"):
        raise UhdnError(f"there is no precision {precision!r}. Choose auto, mixed or float32.")
    if accumulate < 1 or (workers or 0) < 0 or steps == 0:
        raise UhdnError("steps and accumulate must be at least 1, and workers at least 0.")

    with join_team(pick_device(device)) as team, ExitStack() as stack:
        if recipe.batch_size < team.size:
            raise UhdnError(f"a batch of {recipe.batch_size} cannot feed {team.size} processes.")
        samples, held = hold_out(find_samples(datasets, where=where), recipe.validation)
        total = recipe.steps or math.ceil(recipe.epochs * len(samples) / recipe.batch_size)
        crop = fitting_crop(samples, recipe.crop)
        recipe = recipe.model_copy(update={"steps": total, "crop": crop})
        network = _first_weights(config, recipe.seed, init, flow_weights)
        folder = RunFolder(Path(run), _identity(config, recipe, samples, init))
        if team.leads:
            stack.enter_context(folder.claimed())
        on_gpu = team.device.type == "cuda"
        torch.backends.cudnn.benchmark |= on_gpu
        mixed = on_gpu if precision == "auto" else precision == "mixed"
        trainer = Trainer(
            network, recipe, team, mixed=mixed, accumulate=accumulate, compiled=compiled
        )
        done = folder.restore(trainer)
        _announce(model, network, recipe, samples, held, done)

        drawer = Drawer(crop, recipe.triplets, recipe.augmentation)
        batches = Batches(samples, drawer, size=recipe.batch_size, seed=recipe.seed, team=team)
        if workers is None:
            workers = min(8, (os.cpu_count() or 1) // torch.cuda.device_count()) if on_gpu else 0
        loaded = load(batches, range(done, total), workers=workers, pin=on_gpu)
        reports = _learn(trainer, recipe, track(loaded, "training", total - done), done)
        try:
            if team.leads:
                _record(reports, trainer, recipe, folder, done, samples, held)
            else:
                for _ in reports:
                    pass
        except torch.OutOfMemoryError:
            raise UhdnError(
                f"the batch does not fit in the GPU's memory. Add --accumulate {2 * accumulate}, "
                "which gives the same batch in parts."
            ) from None
        # No process returns before the weights are there.
        team.total(torch.zeros(1, device=team.device)).cpu()
    return folder.weights


def _learn(
    trainer: Trainer, recipe: TrainSettings, batches: Iterator[Batch], done: int
) -> Iterator[tuple[int, dict[str, float]]]:
    """Take the steps. Every few, wait for the device, and yield the step and the mean terms."""
    recent: list[Tensor] = []
    for step, batch in enumerate(batches, done + 1):
        rate = learning_rate(step, recipe)
        recent.append(trainer.step(batch, rate))
        if step % LOG_STEPS and step < recipe.steps:
            continue
        terms = trainer.team.total(torch.stack(recent).mean(0))
        size = torch.nn.utils.get_total_norm(list(trainer.optimiser.weights.values()))
        if not (terms.sum() + size).isfinite():
            raise UhdnError(
                f"the loss stopped being finite in steps {step - len(recent) + 1}–{step}; nothing "
                "from them was saved.\nStart another run with a lower --set rate=…, or with "
                "--set clip_norm=1."
            )
        recent.clear()
        yield step, {"rate": rate, **dict(zip(TERMS, terms.tolist(), strict=True))}


def _record(
    reports: Iterator[tuple[int, dict[str, float]]],
    trainer: Trainer,
    recipe: TrainSettings,
    folder: RunFolder,
    done: int,
    samples: Sequence[Sample],
    held: Sequence[Sample],
) -> None:
    """The leader's part: log each report, and now and then validate and save."""
    total, spacing = recipe.steps, recipe.triplets
    validation = Validation(held, spacing) if held else Validation(samples, spacing, PREVIEWS)
    validate_every = LOG_STEPS * math.ceil(total / VALIDATIONS / LOG_STEPS)
    at_once = math.ceil(trainer.batch_size / trainer.team.size / trainer.accumulate)
    folder.describe()
    saved_at = time.monotonic()
    with closing(Logs(folder.path, done)) as logs:
        for step, values in reports:
            milestone = step % validate_every == 0 or step == total
            if milestone:
                scores, preview = validation.run(trainer.model, at_once)
                logs.preview(step, preview)
                values |= scores if held else {}
                log.info(_summary(step, values))
            logs.numbers(step, values)
            if milestone or time.monotonic() - saved_at > CHECKPOINT_S:
                folder.save(step, trainer)
                saved_at = time.monotonic()
    if done == total:  # It may have been stopped between its last checkpoint and its weights.
        folder.publish(trainer.model)


def _first_weights(
    config: ModelConfig, seed: int, init: str | Path | None, flow_weights: Path | None
) -> Interpolator:
    if init and (differences := dict(read_config(init)).items() - dict(config).items()):
        key, value = min(differences)
        raise UhdnError(
            f"{init} has model.{key} = {value}, and this run has {getattr(config, key)}.\n"
            "Give the --model and the model settings that it was trained with."
        )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if init:
            return load_model(init, flow_weights=flow_weights)
        return new_model(config, flow_weights=flow_weights)


def _identity(
    config: ModelConfig, recipe: TrainSettings, samples: Sequence[Sample], init: str | Path | None
) -> dict[str, object]:
    """All that determines the weights. It holds no path, so runs and datasets can be moved."""
    names = hashlib.sha256(ascii([sample.name for sample in samples]).encode())
    return {
        **{f"model.{key}": value for key, value in config.model_dump(mode="json").items()},
        "samples": f"{len(samples)}, {names.hexdigest()[:12]}",
        **recipe.model_dump(),
        "init": hashlib.sha256(Path(init).read_bytes()).hexdigest()[:12] if init else None,
    }


def _announce(
    preset: str,
    network: Interpolator,
    recipe: TrainSettings,
    samples: Sequence[Sample],
    held: Sequence[Sample],
    done: int,
) -> None:
    millions = sum(w.numel() for w in network.parameters() if w.requires_grad) / 1e6
    log.info(
        f"Training {preset} ({millions:.2f} M parameters) on {len(samples):,} samples: "
        f"{recipe.steps:,} steps of {recipe.batch_size} crops of {recipe.crop} px."
    )
    if held:
        clips = len({sample.clip for sample in held})
        log.info(f"Validating on {clips} held-out training clip(s), with {len(held):,} samples.")
    elif recipe.validation:
        log.warning("No clip can be spared for validation, so this trains without it.")
    if done:
        log.info(
            "It has finished already." if done == recipe.steps else f"Resuming at step {done}."
        )


def _summary(step: int, values: Mapping[str, float]) -> str:
    text = f"step {step}: loss {values['loss']:.4f}"
    if "validation_psnr" in values:
        text += ", validation {validation_psnr:.2f} dB (averaging: {average_psnr:.2f})"
    return text.format_map(values)
