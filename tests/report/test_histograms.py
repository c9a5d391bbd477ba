import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.made_up import made_up
from uhdn.errors import Reason
from uhdn.report.histograms import histogram, histograms

SCORES = st.one_of(st.just(0.0), st.floats(1e-6, 1e4))


@pytest.mark.parametrize("column", ["sharpness", "flow_px"])
@given(scores=st.lists(SCORES, min_size=1, max_size=20), threshold=SCORES)
def test_every_score_is_drawn_on_its_own_side_of_the_threshold(column, scores, threshold):
    scores = np.array([*scores, threshold])
    low = scores < threshold
    table = pd.DataFrame({column: scores, "kept": ~low, "reason": np.where(low, "blurry", None)})
    chart = histogram("", table, column, {"least": threshold}, Reason.BLURRY)
    assert sum(bar.counts["dropped"] for bar in chart.bars) == low.sum()
    assert sum(bar.counts["kept"] for bar in chart.bars) == (~low).sum()
    line = chart.thresholds[f"least = {threshold:g}"] if threshold else 0
    for bar in chart.bars:
        assert -1e-9 < bar.left < bar.left + bar.width < 1 + 1e-9
        if bar.counts["dropped"]:
            assert bar.left + bar.width < line + 1e-9
        if bar.counts["kept"]:
            assert bar.left > line - 1e-9


@pytest.mark.parametrize("column", ["sharpness", "flow_px"])
def test_a_tick_stands_under_the_bar_of_its_value(column):
    table = pd.DataFrame({column: [0.5, 10, 10, 10, 31], "kept": True, "reason": None})
    chart = histogram("", table, column, {"least": 3}, None)
    (bar,) = (bar for bar in chart.bars if bar.counts["kept"] == 3)
    assert bar.left - 1e-9 <= chart.ticks["10"] < bar.left + bar.width
    assert chart.tallest == 3


def test_a_filter_that_is_off_has_no_line_and_a_score_that_nothing_has_no_chart(tmp_path):
    dataset = made_up(tmp_path, pictures=False, settings={"blur.enabled": False})
    dataset.shots["similarity"] = np.nan
    charts = {chart.title: chart for chart in histograms(dataset)}
    assert charts["Sharpness of shots"].thresholds == {}
    assert list(charts["Flow of measured groups, px"].thresholds) == ["flow.min_px = 3"]
    assert not any("similarity" in title for title in charts)
