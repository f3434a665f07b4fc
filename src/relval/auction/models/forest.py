"""LightGBM's trees, read from its text and evaluated here, to the same last bit.

LightGBM walks each row down each tree, and mispredicts a branch at most nodes. Here each node is
applied to a run of rows at once, which has no branches and fills the vector lanes. That is several
times as fast for trees of this size, and a saved model needs no LightGBM to forecast.
"""

from typing import NamedTuple

import numpy as np

from relval.errors import StoreError
from relval.kernels import kernel

_RUN = 256
_DEFAULT_LEFT, _KNOWS_BLANKS = 2, 8  # bits of a node's decision_type


class Forest(NamedTuple):
    """All the trees' nodes, end to end. Tree `t` has ``starts[t]:starts[t + 1]``.

    Attributes
    ----------
    left, right : a later node of the same tree or, as ``~leaf``, one of its leaves.
    leaves : their values. A tree has one more leaf than it has nodes.
    """

    width: int
    starts: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    blank_left: np.ndarray
    left: np.ndarray
    right: np.ndarray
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
    forest = Forest(
        width=int(header["max_feature_idx"]) + 1,
        starts=np.append(0, (field("num_leaves", int) - 1).cumsum()),
        column=field("split_feature", int),
        threshold=np.where(near > exact, np.nextafter(near, -np.inf), near),
        blank_left=np.where(kind & _KNOWS_BLANKS, kind & _DEFAULT_LEFT > 0, exact >= 0),
        left=field("left_child", np.int32),
        right=field("right_child", np.int32),
        leaves=field("leaf_value", float),
        gain=field("split_gain", float),
    )
    if not _is_sound(forest):
        raise StoreError("The saved trees are damaged. Repeat the run.")
    return forest


def _is_sound(forest: Forest) -> bool:
    """Whether every index is in bounds, which the compiled loop takes on trust."""
    sizes, nodes = np.diff(forest.starts), forest.starts[-1]
    lengths = {*map(len, forest[2:7]), len(forest.leaves) - len(sizes)}
    if (sizes < 0).any() or lengths != {nodes}:
        return False
    size, own = np.repeat(sizes, sizes), np.arange(nodes) - np.repeat(forest.starts[:-1], sizes)
    child = np.array([forest.left, forest.right])
    inside = np.where(child < 0, ~child <= size, (own < child) & (child < size))
    return bool(inside.all() and ((forest.column >= 0) & (forest.column < forest.width)).all())


@kernel
def _total(
    features: np.ndarray,
    starts: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    blank_left: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    leaves: np.ndarray,
) -> np.ndarray:
    total, at = np.zeros(features.shape[1]), np.empty(_RUN, np.int32)
    for first in range(0, len(total), _RUN):
        sums = total[first : first + _RUN]
        for tree in range(len(starts) - 1):
            start, stop = starts[tree], starts[tree + 1]
            at[:] = 0 if stop > start else -1
            for node in range(start, stop):
                values = features[column[node], first : first + _RUN]
                here, limit, low, high = (
                    np.int32(node - start),
                    threshold[node],
                    left[node],
                    right[node],
                )
                if blank_left[node]:  # any comparison with a blank is false
                    for i in range(len(values)):
                        child = high if values[i] > limit else low
                        at[i] = child if at[i] == here else at[i]
                else:
                    for i in range(len(values)):
                        child = low if values[i] <= limit else high
                        at[i] = child if at[i] == here else at[i]
            for i in range(len(sums)):
                sums[i] += leaves[start + tree + ~at[i]]
    return total
