"""A user's `.cube` file."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import PyOpenColorIO as ocio

from uhdn.errors import UhdnError

MAX_LUT_BYTES = 100_000_000


@dataclass(frozen=True)
class Lut:
    path: Path
    digest: str

    def transform(self) -> ocio.Transform:
        if open_lut(self.path) != self:
            raise UhdnError(f"the LUT {self.path} has changed. Run the command again.")
        return _parse(self)


def open_lut(name: str | Path) -> Lut:
    """Check that a file is a LUT, and identify it by its content."""
    path = Path(name).absolute()
    if path.suffix.lower() != ".cube" or not path.is_file():
        raise UhdnError(f"the LUT {path} is not a .cube file that exists. Correct colour.lut.")
    status = path.stat()
    if status.st_size > MAX_LUT_BYTES:
        raise UhdnError(f"the LUT {path} is over 100 MB. Export it with 65 points a side.")
    try:
        lut = Lut(path, hashlib.sha256(path.read_bytes()).hexdigest())
        _parse(lut)
    except (OSError, ocio.Exception, ocio.ExceptionMissingFile, UnicodeError):
        raise UhdnError(
            f"the LUT {path} cannot be read as a .cube file. Export it again."
        ) from None
    return lut


@lru_cache(maxsize=8)
def _parse(lut: Lut) -> ocio.Transform:
    ocio.ClearAllCaches()  # It remembers a file by its path, whatever has become of the content.
    file = ocio.FileTransform(str(lut.path), interpolation=ocio.INTERP_BEST)
    config, no_variables = ocio.Config.CreateRaw(), ocio.Context()
    return config.getProcessor(
        no_variables, file, ocio.TRANSFORM_DIR_FORWARD
    ).createGroupTransform()
