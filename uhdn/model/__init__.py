"""The paper's network, one file for each of its modules. `network.py` puts them together."""

from pydantic import ValidationError

from uhdn.errors import UhdnError
from uhdn.model.config import PRESETS, ModelConfig
from uhdn.model.network import Interpolator
from uhdn.model.ofenet import FlowNetwork
from uhdn.model.weights import load_weights, read_config, save_weights

__all__ = [
    "PRESETS",
    "FlowNetwork",
    "Interpolator",
    "ModelConfig",
    "build_model",
    "load_weights",
    "model_config",
    "read_config",
    "save_weights",
]


def model_config(preset: str, **ablations: object) -> ModelConfig:
    """A preset's configuration, with some fields of `ModelConfig` changed."""
    if preset not in PRESETS:
        raise UhdnError(f"there is no model {preset!r}. Choose from: {', '.join(PRESETS)}.")
    try:
        return ModelConfig.model_validate(PRESETS[preset].model_dump() | ablations)
    except ValidationError as error:
        problem = error.errors()[0]
        key = problem["loc"][0]
        if key not in ModelConfig.model_fields:
            known = ", ".join(ModelConfig.model_fields)
            raise UhdnError(f"the model has no setting {key!r}. It has: {known}.") from None
        raise UhdnError(f"{key} cannot be {problem['input']!r}. {problem['msg']}.") from None


def build_model(
    preset: str = "paper", *, flow_network: FlowNetwork | None = None, **ablations: object
) -> Interpolator:
    """An untrained network: `paper`, `small` or `tiny`, with ablations such as `mcm=False`.

    A `flow_network` is frozen and takes OFENet's place.
    """
    if flow_network is not None:
        ablations.setdefault("flow", "outside")
    return Interpolator(model_config(preset, **ablations), flow_network)
