"""The run folder, and models as JSON and arrays."""

import json
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relval.errors import StoreError
from relval.store import NotStorable, read_model, workspace, write_model

values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.builds(np.arange, st.integers(0, 3)),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.dictionaries(st.text() | st.integers(), inner)
    ),
    max_leaves=8,
)


@given(value=values)
def test_a_model_reads_back_equal(tmp_path_factory, value):
    path = tmp_path_factory.mktemp("model") / "model.json"
    write_model(value, path)
    assert repr(read_model(path)) == repr(value)


def test_nothing_is_pickled_or_unpickled(tmp_path):
    with pytest.raises(NotStorable):
        write_model(np.array([print]), tmp_path / "model.json")
    write_model(np.arange(2), tmp_path / "model.json")
    np.savez(tmp_path / "model.npz", a0=np.array([print]))
    with pytest.raises(StoreError, match="damaged"):
        read_model(tmp_path / "model.json")


def fill(folder, text="first"):
    (folder / "summary.json").write_text(json.dumps({}))
    (folder / "report.html").write_text(text)


def test_a_finished_run_is_replaced_only_on_request_and_only_by_a_whole_one(tmp_path):
    target = tmp_path / "run"
    with workspace(target) as work:
        work.publish(fill)
    with pytest.raises(StoreError, match="--overwrite"), workspace(target):
        pass
    with pytest.raises(ZeroDivisionError), workspace(target, overwrite=True) as work:
        work.publish(lambda folder: fill(folder, "second") or 1 / 0)
    assert (target / "report.html").read_text() == "first" and os.listdir(tmp_path) == ["run"]  # noqa: PTH208
    with workspace(target, overwrite=True) as work:
        work.publish(lambda folder: fill(folder, "second"))
    assert (target / "report.html").read_text() == "second"


def test_a_folder_that_is_no_run_is_never_replaced(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(StoreError, match="not a run folder"), workspace(tmp_path, overwrite=True):
        pass
