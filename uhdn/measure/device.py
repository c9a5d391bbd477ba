"""Which device to compute on."""

import ctypes
import sys
from functools import cache

from uhdn.errors import UhdnError


@cache
def count_gpus() -> int:
    try:  # Importing torch takes seconds, which a machine with no driver can save.
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def pick_device(device: str = "auto") -> str:
    """`cpu` or `cuda`, where `auto` takes a GPU if there is one."""
    if device not in ("auto", "cpu", "cuda"):
        raise UhdnError(f"there is no device {device!r}. Choose auto, cpu or cuda.")
    if device == "cuda" and not count_gpus():
        raise UhdnError("torch finds no CUDA GPU. Check the driver, or use --device cpu.")
    return "cuda" if device != "cpu" and count_gpus() else "cpu"
