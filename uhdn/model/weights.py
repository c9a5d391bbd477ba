"""Weights on disk: one safetensors file that also says which network it fits."""

from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from torch import Tensor

from uhdn.errors import UhdnError
from uhdn.model.config import ModelConfig
from uhdn.model.network import Interpolator
from uhdn.model.ofenet import FlowNetwork

WEIGHTS_VERSION = 1
_FROZEN = "flow.network."


def own_state(model: Interpolator) -> dict[str, Tensor]:
    """The model's tensors, ready to be saved, without those of an outside flow network."""
    return {
        name: tensor.cpu().contiguous()
        for name, tensor in model.state_dict().items()
        if not name.startswith(_FROZEN)
    }


def load_own_state(model: Interpolator, state: Mapping[str, Tensor]) -> None:
    frozen = {name: value for name, value in model.state_dict().items() if name.startswith(_FROZEN)}
    model.load_state_dict({**state, **frozen})


def save_weights(model: Interpolator, path: str | Path) -> None:
    # One entry, since safetensors writes several in any order and equal weights would differ.
    header = {"uhdn": f"{WEIGHTS_VERSION} {model.config.model_dump_json()}"}
    Path(path).write_bytes(safetensors.torch.save(own_state(model), header))


def read_config(path: str | Path) -> ModelConfig:
    """The configuration inside a weights file."""
    if not Path(path).is_file():
        raise UhdnError(f"there is no weights file {path}. Name a run's model.safetensors.")
    try:
        with safe_open(path, "pt") as file:
            version, _, config = (file.metadata() or {})["uhdn"].partition(" ")
        if int(version) > WEIGHTS_VERSION:
            raise UhdnError(
                f"{path} has weights format version {int(version)}, and this uhdn reads up to "
                f"version {WEIGHTS_VERSION}. Upgrade uhdn."
            )
        return ModelConfig.model_validate_json(config)
    except (SafetensorError, KeyError, ValueError, ValidationError):
        raise UhdnError(
            f"{path} is damaged, or is not uhdn's weights (pickled .pth files are never read).\n"
            "Name the model.safetensors that `uhdn train` wrote."
        ) from None


def load_weights(
    path: str | Path, device: str | torch.device = "cpu", *, flow_network: FlowNetwork | None = None
) -> Interpolator:
    """The network that `path` holds, in evaluation mode."""
    model = Interpolator(read_config(path), flow_network)
    try:
        load_own_state(model, safetensors.torch.load_file(path))
    except (SafetensorError, RuntimeError):
        raise UhdnError(
            f"{path} does not hold the tensors of the network that it describes. "
            "Restore it from a copy."
        ) from None
    return model.to(device).eval()
