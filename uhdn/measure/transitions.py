"""Find dissolves and fades, from a few frames to several seconds long.

Over a stretch of frames, a transition changes the picture a great deal, little by little, in a way
that motion does not explain. And halfway through it contrast is low, because two pictures partly
cancel. A fade is a dissolve to a blank picture. The thresholds come from `benchmarks.shots`.
"""

from collections.abc import Mapping

import numpy as np

from uhdn.measure.series import Series, neighbours

_LENGTHS = np.array([4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512])
_SAG_LENGTHS = np.unique(np.geomspace(12, _LENGTHS[-1], 30).astype(int))
_BLOCK = 4096  # Frames worked on at once.
_MARGIN = 2 * _LENGTHS[-1]


def find_transitions(sketches: Series, unexplained: Series, cuts: Series) -> Series:
    """Flag the frames of transitions. `unexplained` sketches each change from the frame before."""
    flags = np.zeros(len(sketches), bool)
    for start in range(0, len(sketches), _BLOCK):
        block = slice(max(0, start - _MARGIN), start + _BLOCK + _MARGIN)
        flags[block] |= _find(sketches[block], unexplained[block].astype(np.float32), cuts[block])
    return flags


def _find(sketches: Series, steps: Series, cuts: Series) -> Series:
    flags = np.zeros(len(sketches), bool)
    # Without their means, so that a change of exposure counts for little.
    pictures, patterns = _centred(sketches), _centred(steps)
    totals = np.cumsum(patterns, axis=0)
    power = _dot(pictures, pictures) + 1  # Plus noise, so that blank frames are all alike.
    # The last step of a quick fade may score as a cut, but it is small beside the whole picture.
    nearby = np.maximum(power, neighbours(power, 3, beyond=0).max(axis=1))
    shots = np.cumsum(cuts & (_dot(patterns, patterns) > 0.2 * nearby))
    for length in _LENGTHS[len(power) > _LENGTHS]:
        for first in _blends(pictures, power, totals, length):
            if shots[first] == shots[first + length]:
                shot = slice(*np.searchsorted(shots, [shots[first], shots[first] + 1]))
                flags[shot][_extent(steps[shot], first - shot.start, length)] = True
    return flags


def _centred(sketches: Series) -> Series:
    return np.asarray(sketches - sketches.mean(axis=1, dtype=np.float32, keepdims=True))


def _dot(a: Series, b: Series) -> Series:
    return np.asarray(np.einsum("ij,ij->i", a, b) / a.shape[1])


def _blends(pictures: Series, power: Series, totals: Series, length: int) -> Series:
    """The first frames of the stretches of `length` steps that look like a transition."""
    first = np.arange(0, len(power) - length, max(1, length // 8))
    middle, last = first + length // 2, first + length
    ends = power[first] + power[last]
    change = pictures[last] - pictures[first]
    size = _dot(change, change) + 1e-3
    early, late = totals[middle] - totals[first], totals[last] - totals[middle]

    unexplained = _dot(early + late, change) / size
    steady = _dot(early, late) / np.sqrt(_dot(early, early) * _dot(late, late) + 1e-3)
    contrast = 2 * power[middle] / ends
    looks_blended = (unexplained > 0.5) & (steady > 0.2) & (unexplained + steady - contrast > 0.45)
    large = np.minimum(size, 1.25 * _dot(early + late, early + late)) > 0.25 * ends + 4
    return np.asarray(first[large & (contrast < 0.88) & looks_blended])


def _extent(steps: Series, first: int, length: int) -> slice:
    """The frames around a blended stretch over which its change keeps coming, if it is gradual."""
    start, stop = max(1, first - length), first + 2 * length
    inside = slice(first + 1 - start, first + 1 + length - start)
    near = steps[start:stop]
    direction = near[inside].sum(axis=0)
    progress = near @ direction / (direction @ direction + 1e-3)
    done = np.cumsum(progress[inside])
    quarter, half, three_quarters = (int(np.argmax(done > share)) for share in (0.25, 0.5, 0.75))
    pace = 0.5 / max(1, three_quarters - quarter)
    # A jump is not gradual, and a pause means two transitions with a shot between them.
    core = progress[inside][quarter : three_quarters + 1]
    if not len(core) or progress[inside].max() > 0.42 or np.quantile(core, 0.3) < pace / 3:
        return slice(0)
    gain = np.clip(progress / pace, -1, 2) - 1 / 3
    middle = inside.start + half
    patience = 1 + 0.05 / pace
    back, on = (_reach(way, patience) for way in (gain[:middle][::-1], gain[middle:]))
    spare = (back + on) // 16  # The faint ends are lost in the motion.
    return slice(max(0, start + middle - back - spare), start + middle + on + spare)


def _reach(gain: Series, patience: float) -> int:
    """How many steps to take for the most gain, giving up once `patience` has been lost."""
    total = np.cumsum(np.r_[0, gain, -np.inf])
    give_up = np.argmax(np.maximum.accumulate(total) - total > patience)
    return int(total[:give_up].argmax())


def find_sags(
    power: Series, brightness: Series, change: Mapping[str, Series], cuts: Series
) -> Series:
    """Flag the dissolves between shots that move too far for their sketches to line up.

    As one picture gives way to another, power sags along a parabola to half the mean of its ends.
    """
    flags = np.zeros(len(power), bool)
    gained = np.cumsum(change["power_change"], dtype=float)
    travelled = np.cumsum(change["motion"], dtype=float)
    # Power also sags in the blur of a whip pan, and when the exposure dips.
    breaks = np.cumsum(cuts | (change["motion"] > 0.06))
    for length in _SAG_LENGTHS[len(power) > _SAG_LENGTHS]:
        first = np.arange(0, len(power) - length, max(1, length // 24))
        middle, last = first + length // 2, first + length
        offsets = length * np.arange(1, 8)[:, None] // 8
        t = offsets / length
        sag = (1 - t) * gained[first] + t * gained[last] - gained[first + offsets]
        depth, ends = sag[3], power[first] + power[last] + 2
        found = (
            (depth > 0.17 * ends)
            & (power[middle] < 0.35 * ends)
            & (np.abs(sag - 4 * t * (1 - t) * depth).max(axis=0) < 0.21 * depth)
            & (brightness[middle] > 0.42 * (brightness[first] + brightness[last]))
            & (travelled[last] - travelled[first] > 0.05)
            & (breaks[first] == breaks[last])
        )
        for start in first[found]:
            flags[start : start + length + 1] = True
    return flags
