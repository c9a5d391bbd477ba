"""From a video's own code values to the RGB that the network takes, and back without loss.

Only the matrix and the range are undone. Transfer and primaries stay as they are, so HDR and Log
need no knowledge of either.
"""

from dataclasses import dataclass
from typing import Any

import av
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from uhdn.footage import Colour
from uhdn.footage.header import RGB_MATRIX
from uhdn.footage.picture import is_rgb, plane_array
from uhdn.footage.transfers import Matrix

FULL_RANGE = 2
_SAMPLINGS = {
    (1, 1): "444", (1, 2): "422", (2, 2): "420", (2, 1): "440", (1, 4): "411", (4, 4): "410",
}  # fmt: skip

Planes = list[NDArray[Any]]


@dataclass(frozen=True)
class Coding:
    """How a clip stores its pictures, in the planar pixel format that holds them exactly."""

    format: av.VideoFormat
    color_range: int
    colorspace: int
    """This and `color_range` are the clip's tags, which may say nothing."""
    matrix: Matrix

    @classmethod
    def of(cls, frame: av.VideoFrame, colour: Colour) -> "Coding":
        source = frame.format
        alpha = "a" * any(component.is_alpha for component in source.components)
        if is_rgb(frame) or len(source.components) == 2:
            family, color_range, colorspace = f"gbr{alpha}p", FULL_RANGE, RGB_MATRIX
        else:
            grey = len(source.components) == 1
            family = "gray" if grey else f"yuv{alpha}{_SAMPLINGS[_chroma_step(source)]}p"
            color_range, colorspace = frame.color_range, frame.colorspace
        bits = max(component.bits for component in source.components)
        name = family if bits <= 8 else f"{family}{min(bits, 16)}le"
        return cls(
            av.VideoFormat(name, frame.width, frame.height), color_range, colorspace, colour.matrix
        )

    @property
    def bits(self) -> int:
        return self.format.components[0].bits

    def planes(self, frame: av.VideoFrame) -> Planes:
        """Views of a frame's planes. One of another size or format is fitted to the clip's."""
        wanted = self.format.name, self.format.width, self.format.height
        if (frame.format.name.replace("yuvj", "yuv"), frame.width, frame.height) != wanted:
            name, width, height = wanted
            frame = frame.reformat(
                width,
                height,
                name,
                interpolation="BICUBIC",
                src_color_range=frame.color_range,
                dst_color_range=self.color_range,
            )
        return [plane_array(frame, index) for index in range(len(frame.planes))]

    def frame(self, planes: Planes) -> av.VideoFrame:
        """A new frame, free of the picture type and side data that would steer an encoder."""
        frame = av.VideoFrame(self.format.width, self.format.height, self.format.name)
        frame.color_range, frame.colorspace = self.color_range, self.colorspace
        for target, plane in zip(self.planes(frame), planes, strict=True):
            target[:] = plane
        return frame

    def to_picture(self, planes: Planes, device: str) -> Tensor:
        """C×H×W and unclipped. An odd size is padded up to whole chroma samples."""
        channels = [torch.tensor(plane, device=device).float()[None] for plane in planes]
        step = _chroma_step(self.format)
        if step != (1, 1):
            padding = 0, -self.format.width % step[1], 0, -self.format.height % step[0]
            channels = [
                _enlarge(each, step)
                if index in (1, 2)
                else functional.pad(each, padding, "replicate")
                for index, each in enumerate(channels)
            ]
        matrix, zero = self._to_codes()
        return _mix(matrix.inverse(), torch.cat(channels).sub_(zero.to(device)))

    def to_planes(self, picture: Tensor) -> Planes:
        matrix, zero = self._to_codes()
        planes = []
        for index, codes in enumerate(_mix(matrix, picture).add_(zero.to(picture.device))):
            if index in (1, 2):
                codes = functional.avg_pool2d(codes[None], _chroma_step(self.format))[0]
            codes = codes[: self.format.height, : self.format.width]
            planes.append(codes.round().clamp_(0, 2**self.bits - 1).int().cpu().numpy())
        return planes

    def _to_codes(self) -> tuple[Tensor, Tensor]:
        """The planes' codes are `matrix @ channels + zero`."""
        count, top, unit = len(self.format.components), 2**self.bits - 1, 2 ** (self.bits - 8)
        full = self.color_range == FULL_RANGE
        black, luma_span, chroma_span = (
            (0, top, top) if full else (16 * unit, 219 * unit, 224 * unit)
        )
        matrix = top * torch.eye(4, dtype=torch.float64)
        zero = torch.zeros(4, 1, 1)
        if self.format.is_rgb:
            matrix = matrix[[1, 2, 0, 3]]
        elif count == 1:
            matrix[0, 0], zero[0] = luma_span, black
        else:
            red, blue = self.matrix.red, self.matrix.blue
            luma, rgb = matrix.new_tensor([red, 1 - red - blue, blue]), torch.eye(3)
            matrix[0, :3] = luma_span * luma
            matrix[1, :3] = chroma_span * (rgb[2] - luma) / (2 - 2 * blue)
            matrix[2, :3] = chroma_span * (rgb[0] - luma) / (2 - 2 * red)
            zero[0], zero[1:3] = black, 128 * unit
        return matrix[:count, :count], zero[:count]


def _chroma_step(format: av.VideoFormat) -> tuple[int, int]:
    """The rows and columns of luma that share a chroma sample."""
    return 4 // format.chroma_height(4), 4 // format.chroma_width(4)


def _mix(matrix: Tensor, picture: Tensor) -> Tensor:
    return (matrix.to(picture) @ picture.flatten(1)).view(picture.shape)


def _enlarge(chroma: Tensor, step: tuple[int, int]) -> Tensor:
    """Upsample smoothly, and so that averaging back down gives the very same samples.

    Without the correction new frames would have softer colour than old ones, which flickers.
    """
    smooth = functional.interpolate(chroma[None], scale_factor=step, mode="bilinear")
    lost = chroma[None] - functional.avg_pool2d(smooth, step)
    enlarged: Tensor = smooth.add_(functional.interpolate(lost, scale_factor=step))
    return enlarged[0]
