"""The pictures between two picture files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from uhdn.errors import UhdnError
from uhdn.inference.picture_files import Still, read_still
from uhdn.inference.predictor import Predictor, to_array, to_unit


def files_between(
    network: Predictor, inputs: Sequence[Path], times: Sequence[float], suffix: str
) -> Iterator[bytes]:
    """Encoded pictures with the first input's depth, alpha and colour profile."""
    first, last = map(read_still, inputs)
    if str(first) != str(last):
        raise UhdnError(
            f"{inputs[0]} is {first}, but {inputs[1]} is {last}.\n"
            "Give two pictures of one size and kind."
        )
    first.check_fits(suffix)
    ends = (network.tensor(to_unit(still.pixels)) for still in (first, last))
    depth = first.pixels.dtype
    for predicted in network.between(next(ends), next(ends), times):
        pixels = np.rint(to_array(predicted) * np.iinfo(depth).max).astype(depth)
        yield Still(pixels, first.tags).encoded(suffix)
