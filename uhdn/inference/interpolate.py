"""Making the frames between those of a video, or between two pictures."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

from uhdn.datasets.frames import PICTURES
from uhdn.errors import UhdnError
from uhdn.inference.containers import container_for
from uhdn.inference.encoder import DEFAULT_CRF, MAX_CRF
from uhdn.inference.predictor import Predictor
from uhdn.inference.stills import files_between
from uhdn.inference.timeline import Retiming
from uhdn.inference.video import interpolate_video
from uhdn.progress import track
from uhdn.store.files import replacing


def interpolate(
    weights: str | Path,
    inputs: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    factor: int | None = None,
    fps: float | str | Fraction | None = None,
    slow: int | None = None,
    crf: int = DEFAULT_CRF,
    cuts: bool = True,
    overwrite: bool = False,
    device: str = "auto",
    flow_scale: float | None = None,
    flow_weights: str | Path | None = None,
) -> list[Path]:
    """Interpolate one video or two pictures, and return the files that were written.

    Give at most one of `factor` (2 by default), `fps` and `slow`. For a video, a `crf` of 0 is
    lossless, and `cuts=False` interpolates even across cuts.
    """
    sources = [Path(inputs)] if isinstance(inputs, str | Path) else list(map(Path, inputs))
    retiming = Retiming.choose(factor, fps, slow)
    _check_inputs(sources, retiming, crf)
    if len(sources) == 1:
        container_for(Path(output))
    targets = [Path(output)] if len(sources) == 1 else _picture_names(Path(output), retiming.factor)
    protected = [*sources, Path(weights)]
    _check_targets(targets, protected, overwrite)
    network = Predictor(weights, device=device, flow_scale=flow_scale, flow_weights=flow_weights)

    targets[0].parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        partials = [stack.enter_context(replacing(target)) for target in targets]
        if len(sources) == 1:
            interpolate_video(network, sources[0], partials[0], retiming, crf=crf, cuts=cuts)
        else:
            times = [part / retiming.factor for part in range(1, retiming.factor)]
            files = files_between(network, sources, times, targets[0].suffix.lower())
            for data, path in zip(track(files, "Interpolating", len(times)), partials, strict=True):
                path.write_bytes(data)
        _check_targets(targets, protected, overwrite)  # Hours may have passed.
    return targets


def _check_inputs(sources: list[Path], retiming: Retiming, crf: int) -> None:
    for source in sources:
        if not source.is_file():
            raise UhdnError(f"{source} is not a file. Name one video, or two pictures.")
    if len(sources) != 2 and (len(sources) != 1 or sources[0].suffix.lower() in PICTURES):
        raise UhdnError("there is nothing to go between. Name one video, or exactly two pictures.")
    if len(sources) == 2 and (retiming.fps or retiming.slow > 1):
        raise UhdnError("two pictures have no frame rate. Use --factor.")
    if not 0 <= crf <= MAX_CRF:
        raise UhdnError(f"the CRF cannot be {crf}. Give 0 (lossless) to {MAX_CRF} (the smallest).")


def _picture_names(output: Path, factor: int) -> list[Path]:
    """`mid.png` itself for one new picture; `mid1.png`, `mid2.png`, … for several."""
    if output.suffix.lower() not in PICTURES:
        raise UhdnError(f"two pictures give pictures, not {output}.\nEnd it in .png, .jpg or .tif.")
    digits = len(str(factor - 1))
    numbered = [output.with_stem(f"{output.stem}{n:0{digits}}") for n in range(1, factor)]
    return [output] if factor == 2 else numbered


def _check_targets(targets: list[Path], protected: list[Path], overwrite: bool) -> None:
    for target in filter(os.path.lexists, targets):
        if target.exists() and any(path.exists() and target.samefile(path) for path in protected):
            raise UhdnError(f"{target} is an input, and is never replaced. Name another output.")
        if target.is_dir():
            raise UhdnError(f"{target} is a folder. Name a file to write.")
        if not overwrite:
            raise UhdnError(f"{target} exists. Name another output, or pass --overwrite.")
