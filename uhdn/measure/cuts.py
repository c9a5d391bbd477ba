"""Score each frame as the start of a new shot.

A cut is a change that stands out from the changes around it, however dark the scene or fast the
motion. Series hold the change from the frame before, and sketches one row a frame.
"""

from collections.abc import Mapping

import numpy as np

from uhdn.measure.series import Series, neighbours

_NEW_PICTURE = 0.35
_FLASH_S = 0.15
_FLASH_LEVELS = 6


def cut_scores(change: Mapping[str, Series], contrast: Series) -> Series:
    """One or more at a cut, from a series for each field of `Change`. Flashes score as cuts do."""
    mismatch, colour = change["mismatch"], change["colour_change"]

    # Another picture: far from the last frame even after motion, though cuts may lie close by.
    usual = np.minimum(neighbours(mismatch, 1, beyond=0).max(axis=1), _usual(mismatch, 3))
    # In a whip pan the flow finds its way only now and then, so it takes more to stand out.
    usual[_usual(change["content"], 2) > 0.7] *= 1.4
    new_picture = mismatch / np.maximum(_NEW_PICTURE, 0.1 + 1.5 * usual)

    # A jump within one set-up: small, but far above the scene's own motion. A keyframe also
    # makes a still scene jump, but only in its fine detail.
    size = np.sqrt(change["content"] * mismatch)
    jump = np.minimum(
        size / (0.02 + 0.4 / (contrast + 2) + 2 * _usual(size, 6)),
        change["coarse_change"] / (2 + 0.09 * contrast),
    )
    jump *= len(jump) > 3  # Too few frames show nothing of the scene's own motion.

    # Blank frames have nothing but their colour to differ in.
    new_colour = colour / (25 + 3 * _usual(colour, 3))

    return np.asarray(np.maximum.reduce([new_picture, jump, new_colour]))


def _usual(series: Series, reach: int) -> Series:
    """The second highest of the neighbours, which one other cut or a few repeats do not move."""
    return np.sort(neighbours(series, reach, beyond=0), axis=1)[:, -2]


def find_flashes(sketches: Series, mismatch: Series, time_s: Series) -> Series:
    """Flag the frames that a flash lights, and the one after: their changes are not cuts."""
    steps = np.diff(time_s)
    steps = steps[steps > 0]
    longest = int(np.clip(_FLASH_S / np.median(steps), 4, 40)) if len(steps) else 4
    brightness = sketches.mean(axis=1, dtype=np.float32)
    flashes = np.zeros(len(sketches), bool)
    rises = np.diff(brightness)
    usual = np.median(neighbours(np.abs(rises), 8, beyond=0), axis=1)
    for before in np.flatnonzero(rises > _FLASH_LEVELS + 3 * usual).tolist():
        # The light has gone when most of it has, and it is no longer falling fast.
        rise = brightness[before : before + longest + 2] - brightness[before]
        peak = np.maximum.accumulate(rise)
        gone = (rise < 0.4 * peak) & (np.diff(rise, append=rise[-1]) > -0.1 * peak)
        after = before + int(gone.argmax())
        lit = slice(before + 1, after + 1)
        if after > before + 1 and (
            mismatch[lit].max() < _NEW_PICTURE or _is_flash(sketches, before, after)
        ):
            flashes[lit] = True
    return flashes


def _is_flash(sketches: Series, before: int, after: int) -> bool:
    """Whether the frames between only add light, to a scene that then goes on."""
    frames = sketches[before : after + 1].astype(np.float32)
    ends, contrast = frames[[0, -1]], frames[[0, -1]].std(axis=1).mean()
    for lit in frames[1:-1]:
        least_added = np.quantile(lit - ends.min(axis=0), 0.1)
        blinding = lit.mean() > 200 or lit.std() < 0.1 * contrast
        partial = np.quantile(np.abs(lit - ends).min(axis=0), 0.25) < 0.1 * contrast
        shows_scene = partial or min(_unlike(lit, end) for end in ends) < 0.4
        if least_added < -0.2 * contrast - 1 or not (blinding or shows_scene):
            return False
    # A moving scene does not come back quite as it was.
    gap = after - before
    moves = min(
        _unlike(sketches[max(0, before - gap)], ends[0]),
        _unlike(sketches[min(len(sketches) - 1, after + gap)], ends[1]),
    )
    return _unlike(*ends) < min(0.25 + 1.5 * moves, 0.8)


def _unlike(one: Series, other: Series) -> float:
    """0 for the same picture at any exposure, and about 1 for unrelated ones."""
    a, b = (sketch - sketch.mean() for sketch in np.array([one, other], float))
    return float(1 - (np.mean(a * b) + 0.1) / np.sqrt((a.var() + 0.1) * (b.var() + 0.1)))
