"""Code values to display-ready BT.709: the one path that every pixel takes, on OpenColorIO.

A matrix first gives the source's own R'G'B', which for SDR BT.709 is the result. HDR, Log and RAW
go on to scene light (18% grey at 0.18) and BT.709 primaries, and are then encoded as a BT.709
camera with a knee would have recorded them. So they match each other, and SDR footage beside them.

Each step is a matrix or a curve for each channel. That is quicker to set up than a 3D LUT, and
has none of its error near the edge of the gamut. Nothing depends on what a frame shows.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import cv2
import numpy as np
import PyOpenColorIO as ocio
from numpy.typing import NDArray

from uhdn.footage.colour import Colour
from uhdn.footage.transfers import ADOBE_RGB, REC709, TRANSFERS

Values = NDArray[Any]

KNEE = 0.4
"""Scene light above this is compressed, so that highlights approach white and never clip."""
RAW_CLIP = 2.0
"""The scene light at which a sensor is taken to clip: three and a half stops above grey."""
# Diffuse white, from ITU-R BT.2408: 75% HLG, which a 1000 cd/m² display shows at 203 cd/m².
_HLG_WHITE = 0.75
_PQ_WHITE_NITS = 203
_SYSTEM_GAMMA = 1.2
_OPTIMISATION = ocio.OptimizationFlags(
    ocio.OPTIMIZATION_LOSSLESS.value | ocio.OPTIMIZATION_FAST_LOG_EXP_POW.value
)


class Mapping:
    """Converts bands of one clip's pixels."""

    def __init__(self, steps: list[ocio.Transform], bit_depth: int) -> None:
        self.dtype, self._depth = {
            8: (np.uint8, ocio.BIT_DEPTH_UINT8),
            16: (np.uint16, ocio.BIT_DEPTH_UINT16),
        }[bit_depth]
        processor = ocio.Config.CreateRaw().getProcessor(ocio.GroupTransform(steps))
        self._processor = processor.getOptimizedCPUProcessor(
            ocio.BIT_DEPTH_F32, self._depth, _OPTIMISATION
        )

    def apply(self, codes: Values, out: Values) -> None:
        """From H×W×4 floats, the layout that OpenColorIO is quickest with, into H×W×3 `out`."""
        # It works by rows, and rounds a row of one pixel differently. So make the rows long.
        height, width = sorted(codes.shape[:2])
        rgba = np.empty(codes.shape, self.dtype)
        strides = rgba.itemsize, 4 * rgba.itemsize, 4 * rgba.itemsize * width
        self._processor.apply(
            ocio.PackedImageDesc(codes, width, height, 4),
            ocio.PackedImageDesc(rgba, width, height, 4, self._depth, *strides),
        )
        cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB, dst=out)


@lru_cache(maxsize=32)
def mapping_for(colour: Colour, source_depth: int, is_rgb: bool, bit_depth: int) -> Mapping:
    return Mapping([_to_signal(colour, source_depth, is_rgb), *_to_display(colour)], bit_depth)


def _to_signal(colour: Colour, depth: int, is_rgb: bool) -> ocio.Transform:
    """Code values to R'G'B' in 0–1, by the equations of ITU-T H.273."""
    black, white = colour.code_range(depth)
    if is_rgb:
        return _matrix(np.eye(3) / (white - black), origin=(black, black, black))
    _, red, blue = colour.matrix
    luma = np.array([red, 1 - red - blue, blue])
    encode = np.array(
        [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
    )
    chroma_span, neutral = white if colour.full_range else 224 << (depth - 8), 1 << (depth - 1)
    spans = np.diag([white - black, chroma_span, chroma_span])
    return _matrix(np.linalg.inv(spans @ encode), origin=(black, neutral, neutral))


def _to_display(colour: Colour) -> list[ocio.Transform]:
    if colour.lut:
        return [colour.lut.transform()]
    if colour.encoding != "sdr":
        return [
            *_to_scene(colour.encoding),
            *_to_bt709(colour.gamut),
            *_table(_camera, 0, 64, 1 << 16),
        ]
    if colour.gamut == REC709:
        return []
    curve, inverse = (
        ocio.ExponentWithLinearTransform([2.4] * 4, [0.055] * 4, direction=direction)
        if colour.srgb_curve
        else ocio.ExponentTransform(
            [2.2 if colour.gamut == ADOBE_RGB else 2.4] * 4, direction=direction
        )
        for direction in (ocio.TRANSFORM_DIR_FORWARD, ocio.TRANSFORM_DIR_INVERSE)
    )
    return [curve, *_to_bt709(colour.gamut), inverse]


def _to_scene(encoding: str) -> list[ocio.Transform]:
    """R'G'B' to scene light in the source's own primaries, with diffuse white near 1."""
    if encoding == "raw":  # LibRaw has applied BT.709's curve, with the sensor's clip at 1.
        light = _evaluate(ocio.ExponentWithLinearTransform([1 / 0.45] * 4, [0.099] * 4))
        return _table(lambda signal: RAW_CLIP * light(signal), 0, 1)
    if encoding == "hlg":
        light = _evaluate(ocio.BuiltinTransform("CURVE - HLG-OETF-INVERSE"))
        return _table(lambda signal: light(signal) / light(np.array([_HLG_WHITE])), 0, 1.25)
    if encoding == "pq":  # PQ is display light, so the display's gamma is taken off its luminance.
        hectonits = _evaluate(ocio.BuiltinTransform("CURVE - ST-2084_to_LINEAR"))
        surround = ocio.FixedFunctionTransform(
            ocio.FIXED_FUNCTION_REC2100_SURROUND, [1 / _SYSTEM_GAMMA]
        )
        return [*_table(lambda signal: hectonits(signal) * 100 / _PQ_WHITE_NITS, 0, 1), surround]
    curve = _studio().getNamedTransform(TRANSFERS[encoding].log_curve)
    return _table(
        _evaluate(ocio.NamedTransform.GetTransform(curve, ocio.TRANSFORM_DIR_FORWARD)),
        -0.125,
        1.125,
    )


def _to_bt709(gamut: str) -> list[ocio.Transform]:
    return [] if gamut == REC709 else [_studio().getProcessor(gamut, REC709).createGroupTransform()]


def _camera(light: Values) -> Values:
    """A knee, then BT.709's curve. The knee is Reinhard's, joined on with no change of slope."""
    over = np.maximum(light - KNEE, 0) / (1 - KNEE)
    light = np.minimum(light, KNEE) + (1 - KNEE) * over / (1 + over)
    return np.where(light < 0.018054, 4.5 * light, 1.099297 * light**0.45 - 0.099297)


@cache
def _studio() -> ocio.Config:
    return ocio.Config.CreateFromBuiltinConfig("studio-config-latest")


def _matrix(matrix: Values, *, origin: tuple[float, float, float]) -> ocio.Transform:
    square = np.eye(4)
    square[:3, :3] = matrix
    return ocio.MatrixTransform(square.ravel().tolist(), (square @ [*origin, 0] * -1).tolist())


def _evaluate(curve: ocio.Transform) -> Callable[[Values], Values]:
    processor = _studio().getProcessor(curve).getOptimizedCPUProcessor(ocio.OPTIMIZATION_NONE)

    def evaluate(values: Values) -> Values:
        greys = np.repeat(values, 3).astype(np.float32)
        processor.applyRGB(greys)
        return greys[::3]

    return evaluate


def _table(
    curve: Callable[[Values], Values], low: float, high: float, length: int = 4096
) -> list[ocio.Transform]:
    """A curve as a look-up table, which holds its end values outside `low` to `high`."""
    table = ocio.Lut1DTransform(length=length)
    table.setData(np.repeat(curve(np.linspace(low, high, length)), 3).astype(np.float32))
    return [_matrix(np.eye(3) / (high - low), origin=(low, low, low)), table]
