"""A run's folder: whose it is, its weights, and the checkpoint from which it resumes."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from torch import Tensor

from uhdn.errors import UhdnError
from uhdn.model import Interpolator, save_weights
from uhdn.model.weights import load_own_state, own_state
from uhdn.store.files import replacing
from uhdn.training.trainer import Trainer

CHECKPOINT_VERSION = 1


class RunFolder:
    """`identity` is all that determines the run's weights. No other run may resume here."""

    def __init__(self, path: Path, identity: Mapping[str, object]) -> None:
        self.path, self.identity = path, identity
        self.weights = path / "model.safetensors"
        self.checkpoint = path / "checkpoint.safetensors"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder for this process alone, unless that would overwrite somebody's work."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            raise UhdnError(
                f"another run is training in {self.path}. Name another folder."
            ) from None
        with lock:
            if self.weights.exists() and not self.checkpoint.exists():
                raise UhdnError(
                    f"{self.path} holds weights, but no checkpoint to resume from.\n"
                    "Name another folder with -o, so that they are not overwritten."
                )
            yield

    def describe(self) -> None:
        """Leave the settings where a person can read them."""
        with replacing(self.path / "training.json") as partial:
            partial.write_text(json.dumps(self.identity, indent=2) + "\n")

    def save(self, step: int, trainer: Trainer) -> None:
        parts = {"model": own_state(trainer.model), "optimiser": trainer.optimiser.state()}
        tensors = {f"{part}:{name}": parts[part][name] for part in parts for name in parts[part]}
        header = {
            "version": CHECKPOINT_VERSION,
            "step": step,
            "identity": self.identity,
            "scaler": trainer.optimiser.scaler.state_dict(),
        }
        with replacing(self.checkpoint) as partial:
            partial.write_bytes(safetensors.torch.save(tensors, {"checkpoint": json.dumps(header)}))
        self.publish(trainer.model)

    def publish(self, model: Interpolator) -> None:
        with replacing(self.weights) as partial:
            save_weights(model, partial)

    def restore(self, trainer: Trainer) -> int:
        """Load the checkpoint, if there is one, and return the steps that it has done."""
        if not self.checkpoint.exists():
            return 0
        try:
            parts: dict[str, dict[str, Tensor]] = {"model": {}, "optimiser": {}}
            with safe_open(self.checkpoint, "pt") as file:
                header = json.loads(file.metadata()["checkpoint"])
                self._check(header)
                for entry in file.offset_keys():
                    part, name = entry.split(":")
                    parts[part][name] = file.get_tensor(entry)
            load_own_state(trainer.model, parts["model"])
            trainer.optimiser.load_state(parts["optimiser"])
            if header["scaler"]:
                trainer.optimiser.scaler.load_state_dict(header["scaler"])
            return int(header["step"])
        except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError):
            raise UhdnError(
                f"{self.checkpoint} is damaged.\nRestore it from a copy, or {self._start_again()}"
            ) from None

    def _check(self, header: Mapping[str, Any]) -> None:
        if header["version"] > CHECKPOINT_VERSION:
            raise UhdnError(
                f"{self.checkpoint} has format version {header['version']}, and this uhdn reads "
                f"up to version {CHECKPOINT_VERSION}. Upgrade uhdn."
            )
        for key, value in self.identity.items():
            if (saved := header["identity"].get(key)) != value:
                raise UhdnError(
                    f"{self.path} is a run with {key} = {saved!r}, not {value!r}.\n"
                    f"Resume it unchanged, or {self._start_again()}"
                )

    def _start_again(self) -> str:
        return f"name another folder with -o (--init {self.weights} keeps what it has learned)."
