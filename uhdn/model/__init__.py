"""The paper's network, one file for each of its modules. `network.py` puts them together."""

import os

from uhdn.model.config import PRESETS, ModelConfig, model_config
from uhdn.model.heatmaps import attention_maps
from uhdn.model.network import Interpolator
from uhdn.model.ofenet import FlowNetwork
from uhdn.model.weights import load_weights, read_config, save_weights

__all__ = [
    "PRESETS",
    "FlowNetwork",
    "Interpolator",
    "ModelConfig",
    "attention_maps",
    "build_model",
    "load_weights",
    "model_config",
    "read_config",
    "save_weights",
]

# On a CPU, mapping a large frame's tensors in 4 kB pages takes as long as computing them. torch
# reads this when it makes its first tensor.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def build_model(
    preset: str = "paper", *, flow_network: FlowNetwork | None = None, **ablations: object
) -> Interpolator:
    """An untrained network: `paper`, `small` or `tiny`, with ablations such as `mcm=False`.

    A `flow_network` is frozen and takes OFENet's place.
    """
    if flow_network is not None:
        ablations.setdefault("flow", "outside")
    return Interpolator(model_config(preset, **ablations), flow_network)
