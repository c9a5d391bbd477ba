"""Networks that are ready to run: `model/`, joined to the RAFT of `measure/` where it needs one."""

from pathlib import Path

from uhdn.errors import UhdnError
from uhdn.model import FlowNetwork, Interpolator, ModelConfig, load_weights, read_config
from uhdn.model.config import OFENET


def new_model(config: ModelConfig, *, flow_weights: Path | None = None) -> Interpolator:
    return Interpolator(config, _flow_network(config, flow_weights))


def load_model(
    weights: str | Path, device: str = "cpu", *, flow_weights: Path | None = None
) -> Interpolator:
    """Load any weights that `uhdn train` wrote, in evaluation mode.

    Those trained with `model.flow=raft` find RAFT's weights as a build does.
    """
    network = _flow_network(read_config(weights), flow_weights)
    return load_weights(weights, device, flow_network=network)


def _flow_network(config: ModelConfig, flow_weights: Path | None) -> FlowNetwork | None:
    if config.flow == OFENET:
        return None
    if config.flow != "raft":
        raise UhdnError(
            f"the flow network {config.flow!r} is not built in: only 'ofenet' and 'raft' are.\n"
            "Give any other from Python, as flow_network=."
        )
    from uhdn.measure.flow.raft import Raft
    from uhdn.measure.flow.weights import find_weights

    return Raft.load(find_weights(flow_weights))
