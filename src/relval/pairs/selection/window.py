"""The assets of a window that are complete enough to test, with their gaps carried forward."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from relval.data import Prices, Provenance, forward_filled
from relval.data.prices.sessions import trading_rows
from relval.simulation.processes import with_random_signs
from relval.trading import is_liquid

MOST_BLANK = 0.1
TOO_BLANK = f"blank on over {MOST_BLANK:.0%} of the window"


def traded_closes(prices: Prices, provenance: Provenance) -> tuple[Prices, Provenance]:
    """Drop shut rows and blank carried closes as a run does, for a command that trades nothing."""
    found = trading_rows(prices)
    shut = len(prices.times) - len(found.times)
    return found, provenance.adding({"rows on which the market was shut": shut})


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
            "constant": (blank | (closes == closes[0])).all(axis=0),
            TOO_BLANK: blank.mean(axis=0) > MOST_BLANK,
            **(barred or {}),
        }
        keep, left_out = np.ones(closes.shape[1], bool), {}
        for reason, mask in reasons.items():
            if (keep & mask).any():
                left_out[reason] = np.flatnonzero(keep & mask)
            keep &= ~mask
        return cls(np.flatnonzero(keep), forward_filled(closes[:, keep]), left_out)

    @classmethod
    def tradable(cls, prices: Prices, min_traded: float = 0.0) -> Self:
        """Keep the last bar's members that are also liquid, borrowable and in some sector."""
        barred = {"too thinly traded": ~is_liquid(prices, min_traded)}
        if "shortable" in prices.tags:
            barred["not shortable"] = ~prices.tags["shortable"]
        if "sector" in prices.tags:
            barred["in no sector"] = prices.tags["sector"] == ""
        return cls.of(prices.closes, barred, None if prices.members is None else prices.members[-1])

    def by_volatility(self) -> Self:
        """Put the most volatile asset first. That order, unlike the file's, owes names nothing."""
        order = np.argsort(-self.returns.std(axis=0), kind="stable")
        closes = np.ascontiguousarray(self.closes[:, order])
        return replace(self, columns=self.columns[order], closes=closes)

    def sectors(self, prices: Prices) -> np.ndarray:
        """Number each kept asset's sector. Where `prices` have none, all share one."""
        names = prices.tags.get("sector", np.zeros(len(prices.assets)))
        return np.unique(names[self.columns], return_inverse=True)[1]

    def sign_flipped(self, seed: int) -> np.ndarray:
        """Return closes from each day's log returns times one random sign for all assets."""
        logs = np.log(self.closes)
        returns = with_random_signs(np.diff(logs, axis=0, prepend=logs[:1]), seed)
        return self.closes[0] * np.exp(returns.cumsum(axis=0))

    @property
    def returns(self) -> np.ndarray:
        """(days - 1, kept) simple returns."""
        return self.closes[1:] / self.closes[:-1] - 1
