import torch

from uhdn.model import build_model


def stirred(preset="tiny", **ablations):
    """A network with no layer left at zero, so that every part shows in its output."""
    torch.manual_seed(0)
    model = build_model(preset, **ablations)
    with torch.no_grad():
        for weight in model.parameters():
            if weight.requires_grad:
                weight.add_(torch.randn_like(weight), alpha=0.01)
    return model.eval()


def frames(height=64, width=64, count=1):
    return torch.rand(2, count, 3, height, width, generator=torch.Generator().manual_seed(1))
