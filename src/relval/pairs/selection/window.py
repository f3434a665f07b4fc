"""The assets of a window that are complete enough to test, with their gaps carried forward."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from relval.data import forward_filled

MOST_BLANK = 0.1


@dataclass(frozen=True, eq=False)
class FormationWindow:
    """A window with no blanks.

    Attributes
    ----------
    columns : (kept,) each kept asset's place among all of them.
    closes : (days, kept)
    left_out : the places of the other assets, by reason.
    """

    columns: np.ndarray
    closes: np.ndarray
    left_out: dict[str, np.ndarray]

    @classmethod
    def of(
        cls,
        closes: np.ndarray,
        barred: dict[str, np.ndarray] | None = None,
        members: np.ndarray | None = None,
    ) -> Self:
        """Keep the members that no reason bars; `barred` adds masks to the usual reasons."""
        blank = np.isnan(closes)
        reasons = {} if members is None else {"not members": ~members}
        reasons |= {
            "blank on the window's first row": blank[0],
            f"blank on over {MOST_BLANK:.0%} of the window": blank.mean(axis=0) > MOST_BLANK,
            "constant": (blank | (closes == closes[0])).all(axis=0),
            **(barred or {}),
        }
        keep, left_out = np.ones(closes.shape[1], bool), {}
        for reason, mask in reasons.items():
            if (keep & mask).any():
                left_out[reason] = np.flatnonzero(keep & mask)
            keep &= ~mask
        return cls(np.flatnonzero(keep), forward_filled(closes[:, keep]), left_out)

    @property
    def returns(self) -> np.ndarray:
        """(days - 1, kept) simple returns."""
        return self.closes[1:] / self.closes[:-1] - 1
