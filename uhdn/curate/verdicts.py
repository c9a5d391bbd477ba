"""What all tables share: a row is kept until something gives it a `reason`."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from uhdn.errors import Reason


def kept(table: pd.DataFrame) -> pd.Series:
    return table["reason"].isna()


def drop(table: pd.DataFrame, where: pd.Series, reason: Reason | pd.Series) -> pd.DataFrame:
    """Give `reason` to the rows of `where` that are still kept: the first reason stands."""
    text = reason.value if isinstance(reason, Reason) else reason
    return table.assign(reason=table["reason"].mask(where & kept(table), text))


def lottery(ids: Iterable[str], *, seed: int, purpose: str) -> NDArray[np.float64]:
    """A seeded number in [0, 1) for each id, which no other row and no order of rows can change."""
    digests = (hashlib.blake2b(f"{seed}/{purpose}/{i}".encode(), digest_size=4) for i in ids)
    numbers = np.frombuffer(b"".join(digest.digest() for digest in digests), ">u4")
    return numbers.astype(np.float64) / 2**32
