"""Mixed precision. The network keeps its grids, flows and output in float32 under any of it."""

import torch


def half_type(device: str | torch.device) -> torch.dtype:
    """bfloat16, except on the GPUs before Ampere, which would emulate it slowly."""
    device = torch.device(device)
    old = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] < 8
    return torch.float16 if old else torch.bfloat16


def autocast(device: str | torch.device, enabled: bool | None = None) -> torch.autocast:
    """The context to run the network in. Unless told, it is mixed precision on a GPU only."""
    kind = torch.device(device).type
    return torch.autocast(kind, half_type(device), kind == "cuda" if enabled is None else enabled)
