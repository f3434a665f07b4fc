"""One named pair out of a price file, for ``backtest`` and ``forecast``."""

import numpy as np

from relval.data import Origin, Prices, Source, read_prices
from relval.errors import DataError, listed, suggest
from relval.pairs.cointegration import COLLINEAR
from relval.pairs.hedges import least_squares
from relval.pairs.settings import OnePair


def read_pair(source: Source, settings: OnePair) -> tuple[Prices, Origin]:
    """The pair's closes, A first, from the first day on which both have a price."""
    prices, origin = read_prices(source, settings)
    if settings.pair is None and len(prices.assets) != 2:
        raise DataError(
            f"{origin.name} has {len(prices.assets):,} assets ({listed(prices.assets)}). "
            "Name two with --pair A B."
        )
    names = settings.pair or prices.assets
    for name in set(names) - set(prices.assets):
        raise DataError(f"{origin.name} has no asset {name!r}. {suggest(name, prices.assets)}")
    closes = prices.closes[:, [prices.assets.index(name) for name in names]]
    both = ~np.isnan(closes).any(axis=1)
    if not both.any():
        raise DataError(
            f"{' and '.join(names)} never trade on the same day. Choose another --pair."
        )
    first = int(both.argmax())
    notes = []
    if gaps := np.count_nonzero(~both[first:]):
        notes.append(f"On {gaps:,} days a leg has no price; its last one is carried forward.")
    pair = Prices(prices.times[first:], tuple(names), np.ascontiguousarray(closes[first:]))
    return pair, origin.adding({"rows before both assets trade": first}, notes)


def check_spread(closes: np.ndarray, assets: tuple[str, ...]) -> None:
    """Refuse training closes that leave no spread."""
    if not np.ptp(closes, axis=0).all() or least_squares(closes)[2] ** 2 <= COLLINEAR * closes[
        :, 0
    ].var(ddof=1):
        raise DataError(
            f"{' and '.join(assets)} have no spread on the training rows: one is constant, or a "
            "linear function of the other. Choose another --pair."
        )
