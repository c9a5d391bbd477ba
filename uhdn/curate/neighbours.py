"""Nearest neighbours among millions of 64-bit codes, by sorting.

Sorting puts codes that start alike side by side, however many there are. Close codes differ in a
few bits, so after some of the eight rotations they start alike. Time is n log n and memory is n.
"""

import numpy as np
from numpy.typing import NDArray

REACH = 3
"""How many places along the sorted order each code is compared."""


def nearest_codes(
    codes: NDArray[np.uint64], owners: NDArray[np.int32]
) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """For each code, the index of the closest found of another owner, and the bits that differ.

    A code for which none was found points at itself, with 255 bits.
    """
    indices = np.arange(len(codes), dtype=np.uint32)
    nearest, bits = indices.astype(np.int32), np.full(len(codes), 255, np.uint8)
    for turn in range(0, 64, 8):
        # Sorting keys that end in their own index is several times faster than argsort.
        keys = (codes << turn | codes >> 64 - turn) >> 32 << 32 | indices
        keys.sort()
        order = keys.astype(np.int32)
        code, owner, best = codes[order], owners[order], bits[order]
        for gap in range(1, REACH + 1):
            differ = np.bitwise_count(code[gap:] ^ code[:-gap])
            differ[owner[gap:] == owner[:-gap]] = 255
            for here, there in ((np.s_[gap:], np.s_[:-gap]), (np.s_[:-gap], np.s_[gap:])):
                better = np.flatnonzero(differ < best[here])
                best[here][better] = differ[better]
                nearest[order[here][better]] = order[there][better]
        bits[order] = best
    return nearest, bits
