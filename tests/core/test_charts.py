"""What a long series keeps when it is thinned for a report."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from relval.report import charts


@given(length=st.integers(2, 20_000), seed=st.integers(0, 9))
def test_a_thinned_line_keeps_its_ends_and_its_extremes(length, seed):
    y = np.random.default_rng(seed).standard_cauchy(length)
    trace = charts.line(np.arange(length), y)
    assert {0, length - 1, y.argmin(), y.argmax()} <= set(trace["x"])
    assert np.array_equal(trace["y"], y[trace["x"]]) and (np.diff(trace["x"]) > 0).all()
    assert len(trace["x"]) <= charts.MOST_POINTS + 2
