import pytest
import torch
from torch.nn import functional as F

from uhdn.measure.flow import winograd


@pytest.mark.parametrize("kernel", [(3, 3), (1, 5), (5, 1)])
@pytest.mark.parametrize("size", [(1, 2), (16, 24), (37, 19)])
def test_it_is_a_convolution(monkeypatch, kernel, size):
    monkeypatch.setattr(winograd, "STRIP_FLOATS", 3000)
    torch.manual_seed(0)
    x, weight, bias = torch.randn(2, 7, *size), torch.randn(5, 7, *kernel), torch.randn(5)
    expected = F.conv2d(x, weight, bias, padding="same")
    torch.testing.assert_close(winograd.Winograd(weight, bias)(x), expected, atol=1e-3, rtol=0)
