"""The loop serves only the past, on folds that no later row can move."""

import time

import numpy as np
import polars as pl
import pytest
import threadpoolctl
from hypothesis import given
from hypothesis import strategies as st

from relval.data import Rows, simple_returns
from relval.errors import DataError
from relval.settings import WorkerSettings
from relval.walkforward import Schedule, parallel_map, threads, walk

DAYS = np.busday_offset("2020-01-01", np.arange(400))


class Witness:
    """Outputs what it was shown."""

    def fit(self, past, seed):
        fitted = Witness()
        fitted.past = past
        return fitted

    def step(self, state, now):
        return (self.past, now, state), (state or 0) + 1


def rows(count):
    frame = pl.DataFrame({"t": range(count)}).with_columns(label=1.0)
    return Rows.from_frame(frame, "t", ["label"])


def test_a_fit_sees_only_the_times_before_those_that_it_serves():
    outputs = walk(rows(10), {"w": Witness()}, Schedule(window=5, refit=5)).tracks["w"].flat()
    assert outputs[0][0]["t"].tolist() == [0, 1, 2, 3, 4]
    assert [now["t"].item() for _, now, _ in outputs] == [5, 6, 7, 8, 9]


def test_a_model_gets_a_locked_copy_without_labels_and_its_state_crosses_folds():
    outputs = walk(rows(20), {"w": Witness()}, Schedule(window=5, refit=5)).tracks["w"].flat()
    assert [state for *_, state in outputs] == [None, *range(1, 15)]
    for past, now, _ in outputs:
        assert past.times[-1] < now.times[0] and "label" not in now.columns
        assert past["label"].base is None and not past["label"].flags.writeable


@given(
    st.sampled_from(["day", "week", "month", "quarter", 7]),
    st.booleans(),
    st.sampled_from([DAYS, np.arange(3, 403)]),
    st.integers(200, 399),
    st.integers(0, 3),
)
def test_a_longer_file_has_the_same_earlier_folds(refit, expanding, times, length, gap):
    schedule = Schedule(window=60, refit=refit, expanding=expanding, gap=gap)
    short, long = (schedule.folds(t, schedule.first_step(t)) for t in (times[:length], times))
    assert [(f.start, f.cut, f.first, f.seed(1)) for f in short] == [
        (f.start, f.cut, f.first, f.seed(1)) for f in long[: len(short)]
    ]
    assert all(fold.cut + gap == fold.first and fold.cut - fold.start >= 60 for fold in long)


def test_too_little_history_says_how_much_is_needed():
    with pytest.raises(DataError, match="has 400 bars, and the first fit needs 504"):
        Schedule(window=504, refit="month").first_step(DAYS)


def test_a_gap_blanks_the_returns_on_both_sides():
    np.testing.assert_array_equal(
        simple_returns(np.array([1, 2, np.nan, 3])), [np.nan, 1, np.nan, np.nan]
    )


@pytest.mark.parametrize("backend", ["threads", "processes"])
def test_parallel_tasks_get_one_thread_each(backend):
    def cores_inside(shared, item):
        pools = threadpoolctl.ThreadpoolController().select(user_api="blas").info()
        return max([threads(), *(pool["num_threads"] for pool in pools)])

    found = parallel_map(
        cores_inside, None, range(4), WorkerSettings(jobs=2), description="", backend=backend
    )
    assert found == [1] * 4


def test_no_thread_outlives_a_failed_task():
    began, ended = [], []

    def task(shared, item):
        began.append(item)
        time.sleep(0.05 * (1 + item))
        ended.append(item)
        raise DataError("failed")

    with pytest.raises(DataError):
        parallel_map(task, None, range(50), WorkerSettings(jobs=2), description="")
    assert sorted(began) == sorted(ended) and len(began) < 50
