"""What a shot's background looks like, in a few kilobytes."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

BACKGROUND_VERSION = 0


def describe_background(thumbnails: Sequence[NDArray[np.uint8]]) -> bytes:
    """A descriptor of a shot, from up to five RGB thumbnails spread over it."""
    if not len(thumbnails):
        return bytes(64 * 36)
    grey = cv2.cvtColor(thumbnails[len(thumbnails) // 2], cv2.COLOR_RGB2GRAY).astype(np.float32)
    small = cv2.resize(grey, (64, 36), interpolation=cv2.INTER_AREA)
    detail = small - cv2.GaussianBlur(small, (0, 0), 2)
    contrast = np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 3) + 1)
    return np.rint(8 * detail / contrast).astype(np.int8).tobytes()
