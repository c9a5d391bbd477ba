import shutil

import pytest
import torch

from uhdn.model.layers import channels_last, smooth


@pytest.mark.skipif(not shutil.which("g++"), reason="torch.compile needs g++")
def test_a_compiled_gradient_passes_through_padding_of_channels_last_maps():
    maps = channels_last(torch.rand(2, 4, 6, 6)).requires_grad_()
    plain, compiled = (
        torch.autograd.grad(function(maps).square().sum(), maps)
        for function in (smooth, torch.compile(smooth))
    )
    torch.testing.assert_close(compiled, plain)
