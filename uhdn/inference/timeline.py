"""When each frame is shown, in the source and in the output. Times are exact, in seconds."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from uhdn.errors import UhdnError

MAX_FACTOR = 256
MAX_FPS = 8000
RESTART_LENGTHS = 16


class Slot(NamedTuple):
    """An output frame, in the source's time."""

    time: Fraction
    length: Fraction
    share: float
    """How far it is from one source frame to the next."""


@dataclass(frozen=True)
class Retiming:
    """Cut each gap into `factor` parts, or sample at `fps`; then stretch time by `slow`."""

    factor: int = 1
    fps: Fraction | None = None
    slow: int = 1

    @classmethod
    def choose(
        cls, factor: int | None, fps: float | str | Fraction | None, slow: int | None
    ) -> "Retiming":
        if sum(option is not None for option in (factor, fps, slow)) > 1:
            raise UhdnError("--factor, --fps and --slow exclude each other. Give one of them.")
        if fps is not None:
            return cls(fps=parse_rate(fps))
        parts = next(number for number in (factor, slow, 2) if number is not None)
        if not isinstance(parts, int) or not 2 <= parts <= MAX_FACTOR:
            raise UhdnError(f"cannot multiply by {parts}. Give a whole number, 2 to {MAX_FACTOR}.")
        return cls(factor=parts, slow=slow or 1)

    def rate(self, source_rate: Fraction) -> Fraction:
        return self.fps or source_rate * self.factor / self.slow

    def time_base(self, source_time_base: Fraction) -> Fraction:
        """A tick that is exact for every output frame, unless the source's is already tiny."""
        per_second = (self.fps or self.factor / source_time_base).numerator
        return Fraction(1, min(per_second * math.ceil(60_000 / per_second), 4_000_000))

    def slots(self, since: Fraction, until: Fraction, source_rate: Fraction) -> list[Slot]:
        """The output frames between two source frames. Time counts from the clip's first."""
        gap = until - since
        if self.fps is None:
            length = gap / self.factor
            return [Slot(since + n * length, length, n / self.factor) for n in range(self.factor)]
        # An instant this near a source frame is that frame: Matroska rounds to milliseconds.
        slack = min(Fraction(1, 1000), 1 / (10 * source_rate))
        numbers = range(*(math.ceil((time - slack) * self.fps) for time in (since, until)))
        return [
            Slot(time, 1 / self.fps, float((time - since) / gap) if time > since + slack else 0)
            for time in (number / self.fps for number in numbers)
        ]


def parse_rate(fps: float | str | Fraction) -> Fraction:
    """Read `60`, `60000/1001` or `59.94`, which also means 60000/1001."""
    try:
        rate = Fraction(fps).limit_denominator(1001)
    except (ValueError, ZeroDivisionError, OverflowError):
        rate = Fraction(0)
    if not 0 < rate <= MAX_FPS:
        raise UhdnError(
            f"the frame rate cannot be {fps}. Give one such as 60 or 59.94, up to {MAX_FPS}."
        )
    ntsc = Fraction(round(rate * Fraction(1001, 6000)) * 6000, 1001)
    return ntsc if ntsc and abs(rate - ntsc) < 0.005 else rate


class Clock:
    """Carries on where timestamps are missing, or start again as in files joined end to end."""

    def __init__(self) -> None:
        self._offset = Fraction(0)
        self._reached: Fraction | None = None

    def place(self, stamp: Fraction | None, length: Fraction) -> Fraction:
        """The time of the next frame or packet, which lasts about `length`."""
        time = (self._reached or Fraction(0)) if stamp is None else stamp + self._offset
        if self._reached is None:
            self._reached = time
        elif time < self._reached - RESTART_LENGTHS * length:
            self._offset += self._reached - time
            time = self._reached
        self._reached = max(self._reached, time + length)
        return time
