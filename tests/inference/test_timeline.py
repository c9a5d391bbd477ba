from fractions import Fraction

import pytest

from uhdn.errors import UhdnError
from uhdn.inference.timeline import Clock, Retiming, parse_rate


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        ([None] * 3, [0, 1, 2]),
        ([5, None, 7, 20], [5, 6, 7, 20]),
        ([*range(20), 0, 1, 3], [*range(22), 23]),
    ],
)
def test_the_clock_carries_on_over_missing_and_restarted_stamps(stamps, times):
    clock = Clock()
    assert [clock.place(stamp, Fraction(1)) for stamp in stamps] == times


@pytest.mark.parametrize(
    ("written", "rate"),
    [("60", "60"), (59.94, "60000/1001"), ("23.976", "24000/1001"), ("12.5", "25/2"), (6, "6")],
)
def test_rates_are_read_as_people_mean_them(written, rate):
    assert parse_rate(written) == Fraction(rate)


@pytest.mark.parametrize(
    "options",
    [
        *((factor, None, None) for factor in (1, 0, -2, 2.5, 10**6)),
        *((None, fps, None) for fps in ("fast", "1/0", 0, -30, float("nan"), float("inf"), 10**6)),
        (None, None, 1),
        (2, 60, None),
        (2, None, 2),
    ],
)
def test_senseless_retimings_are_refused(options):
    with pytest.raises(UhdnError):
        Retiming.choose(*options)
