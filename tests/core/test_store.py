"""The run folder, and models as JSON and arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from relval.errors import StoreError
from relval.store import NotStorable, read_model, write_model

values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | arrays(
        st.sampled_from(["?", "i1", "i8", "u4", "f4", "f8", "M8[D]", "U2"]),
        array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3),
    ),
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
