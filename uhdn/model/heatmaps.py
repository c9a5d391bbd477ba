"""Where the last Transformer block attends (the paper's Figure 9)."""

from typing import cast

import torch
from torch import Tensor

from uhdn.model.layers import enlarge
from uhdn.model.network import Interpolator
from uhdn.model.raim import RAIM, Attention


@torch.no_grad()
def attention_maps(
    model: Interpolator, frame0: Tensor, frame1: Tensor, *, flow_scale: float | None = None
) -> dict[str, Tensor]:
    """The attention that each place draws from `frame0`'s queries: N×H×W, 1 for an even share.

    The keys are `frame1`'s after alignment, so the maps lie over `frame0`. There is one for each
    branch (`l_att`, `g_att` or `cross`), and `raim` is the mean over all eight heads.
    """
    raim = cast(RAIM, model.coarse_stage.blocks[-1].raim)
    inputs: list[Tensor] = []
    with raim.register_forward_pre_hook(lambda _, arguments: inputs.extend(arguments)):
        encoding = model.encode(frame0, frame1, flow_scale)
    own, other = (tokens[: len(frame0)] for tokens in inputs)
    height, width = encoding.size
    maps = {}
    for name, branch in raim.branches.items():
        cells = cast(Attention, branch).received(own, other)[:, None]
        maps[name] = enlarge(cells, 16 * encoding.reduction)[:, 0, :height, :width]
    return {"raim": torch.stack(list(maps.values())).mean(0), **maps}
