"""LightGBM's trees, read from its text and evaluated here, to the same last bit.

LightGBM walks each row down each tree, and mispredicts a branch at most nodes. Here each node is
applied to a run of rows at once, which has no branches. Each value is first replaced by its place
among its column's thresholds, a byte, so that a vector holds 32 rows. That is many times as fast
for trees of this size, and a saved model needs no LightGBM to forecast.
"""

from typing import NamedTuple

import numpy as np

from relval.errors import StoreError
from relval.kernels import kernel

_RUN, _BLANK = 256, 255
_DEFAULT_LEFT, _KNOWS_BLANKS = 2, 8  # bits of a node's decision_type


class Forest(NamedTuple):
    """All the trees' nodes, end to end. Tree `t` has ``starts[t]:starts[t + 1]``.

    Attributes
    ----------
    thresholds : each column's distinct ones, ascending. Column `c` has ``edges[c]:edges[c + 1]``.
    tests : (nodes, 2) a row goes left if its byte plus the first, wrapping round, is at most the
        second. Adding 1 is what takes a blank to the left.
    links : (nodes, 3) its own number in its tree; then its left and right child, each a later node
        or, as ``~leaf``, one of the tree's leaves.
    leaves : their values. A tree has one more leaf than it has nodes.
    """

    width: int
    thresholds: np.ndarray
    edges: np.ndarray
    starts: np.ndarray
    column: np.ndarray
    tests: np.ndarray
    links: np.ndarray
    leaves: np.ndarray
    gain: np.ndarray

    def predict(self, features: np.ndarray) -> np.ndarray:
        """The sum of the trees, for float32 (columns, rows)."""
        if len(features) != self.width:
            raise StoreError(f"The trees take {self.width} features, not {len(features)}.")
        return _total(np.ascontiguousarray(features, np.float32), *self[1:-1])


def parse(text: str) -> Forest:
    """Read a regression model with no categorical splits."""
    header, *trees = (
        dict(line.split("=", 1) for line in part.splitlines() if "=" in line)
        for part in text.split("\nTree=")
    )

    def field(name: str, kind: type) -> np.ndarray:
        return np.array(" ".join(tree[name] for tree in trees).split(), kind)

    exact, kind = field("threshold", float), field("decision_type", int)
    with np.errstate(over="ignore"):
        near = exact.astype(np.float32)
    threshold = np.where(near > exact, np.nextafter(near, -np.inf), near)
    blank_left = np.where(kind & _KNOWS_BLANKS, kind & _DEFAULT_LEFT > 0, exact >= 0)
    width, sizes = int(header["max_feature_idx"]) + 1, field("num_leaves", int) - 1
    column, leaves = field("split_feature", int), field("leaf_value", float)
    left, right = field("left_child", int), field("right_child", int)
    # The compiled loop takes every index on trust.
    lengths = {*map(len, (column, threshold, left, right)), len(leaves) - len(sizes)}
    _require((sizes >= 0).all() and lengths == {sizes.sum()})
    starts = np.append(0, sizes.cumsum())
    size, own = np.repeat(sizes, sizes), np.arange(len(column)) - np.repeat(starts[:-1], sizes)
    for child in (left, right):
        _require(np.where(child < 0, ~child <= size, (own < child) & (child < size)).all())
    _require(((column >= 0) & (column < width)).all())
    splits, split = np.unique(np.column_stack([column, threshold]), axis=0, return_inverse=True)
    edges = np.searchsorted(splits[:, 0], np.arange(width + 1))
    _require(np.diff(edges).max(initial=0) < _BLANK)
    number = np.min_scalar_type(~int(sizes.max(initial=0)))
    return Forest(
        width=width,
        thresholds=splits[:, 1].astype(np.float32),
        edges=edges,
        starts=starts,
        column=column,
        tests=np.column_stack([blank_left, split - edges[column] + blank_left]).astype(np.uint8),
        links=np.column_stack([own, left, right]).astype(number),
        leaves=leaves,
        gain=field("split_gain", float),
    )


def _require(is_sound: bool | np.bool_) -> None:
    if not is_sound:
        raise StoreError("The saved trees are damaged. Repeat the run.")


@kernel
def _total(
    features: np.ndarray,
    thresholds: np.ndarray,
    edges: np.ndarray,
    starts: np.ndarray,
    column: np.ndarray,
    tests: np.ndarray,
    links: np.ndarray,
    leaves: np.ndarray,
) -> np.ndarray:
    total, at = np.zeros(features.shape[1]), np.empty(_RUN, links.dtype)
    for first in range(0, len(total), _RUN):
        sums = total[first : first + _RUN]
        places = _places(features, first, len(sums), thresholds, edges)
        for tree in range(len(starts) - 1):
            start, stop = starts[tree], starts[tree + 1]
            at[:] = 0 if stop > start else -1
            for node in range(start, stop):
                here, left, right = links[node, 0], links[node, 1], links[node, 2]
                which, shift, limit = np.uint64(column[node]), tests[node, 0], tests[node, 1]
                for i in range(_RUN):
                    child = left if np.uint8(places[which, i] + shift) <= limit else right
                    at[i] = child if at[i] == here else at[i]
            for i in range(len(sums)):
                sums[i] += leaves[np.uint64(start + tree + ~at[i])]
    return total


@kernel
def _places(
    features: np.ndarray, first: int, rows: int, thresholds: np.ndarray, edges: np.ndarray
) -> np.ndarray:
    """For a run of rows, how many of its column's thresholds each value is above; or `_BLANK`."""
    places = np.zeros((len(features), _RUN), np.uint8)
    values, above = np.zeros(_RUN, np.float32), np.empty(_RUN, np.int32)
    for column in range(len(features)):
        for i in range(rows):
            values[i], above[i] = features[column, first + i], 0
        for place in range(edges[column], edges[column + 1]):
            threshold = thresholds[place]
            for i in range(_RUN):
                above[i] += values[i] > threshold
        for i in range(rows):
            places[column, i] = _BLANK if np.isnan(values[i]) else above[i]
    return places
