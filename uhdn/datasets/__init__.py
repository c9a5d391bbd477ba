"""One reader over our own datasets, the public benchmarks' layouts and bare folders of frames."""

from uhdn.datasets.find import LAYOUTS, detect_layout, list_frame_sets, locate
from uhdn.datasets.frames import FrameSet

__all__ = ["LAYOUTS", "FrameSet", "detect_layout", "list_frame_sets", "locate"]
