"""Attention heat maps of a pair of pictures, as files."""

from pathlib import Path

import cv2
import numpy as np
import torch

from uhdn.errors import UhdnError
from uhdn.inference.predictor import to_unit
from uhdn.measure.device import pick_device
from uhdn.model import attention_maps
from uhdn.networks import load_model
from uhdn.store.files import encode_png, read_image, replacing


def write_heat_maps(
    weights: str | Path,
    first: str | Path,
    second: str | Path,
    output: str | Path,
    *,
    overwrite: bool = False,
    device: str = "auto",
    flow_scale: float | None = None,
    flow_weights: Path | None = None,
) -> list[Path]:
    """Write each of `attention_maps` over `first`, from blue at its least to red at its most."""
    pictures = [to_unit(read_image(path)) for path in (first, second)]
    if pictures[0].shape != pictures[1].shape:
        raise UhdnError(f"{first} and {second} differ in size. Name two frames of one clip.")
    device = pick_device(device)
    model = load_model(weights, device, flow_weights=flow_weights)
    frames = (torch.from_numpy(picture).to(device).movedim(2, 0)[None] for picture in pictures)
    maps = attention_maps(model, *frames, flow_scale=flow_scale)
    paths = [Path(output) / f"{name}.png" for name in maps]
    if not overwrite and (taken := next(filter(Path.exists, paths), None)):
        raise UhdnError(f"{taken} exists. Name another folder, or add --overwrite.")
    Path(output).mkdir(parents=True, exist_ok=True)
    grey = 255 * pictures[0].mean(axis=2, keepdims=True)
    for path, heat in zip(paths, maps.values(), strict=True):
        levels = 255 * (heat[0] - heat.min()) / (heat.max() - heat.min()).clamp_min(1e-6)
        colours = cv2.applyColorMap(levels.byte().cpu().numpy(), cv2.COLORMAP_JET)[..., ::-1]
        with replacing(path) as partial:
            partial.write_bytes(encode_png(((grey + colours) / 2).astype(np.uint8)))
    return paths
