"""One named pair or basket out of a price file, for ``backtest`` and ``forecast``."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from relval.data import Prices, Provenance, Source, plain_time, read_prices
from relval.engine import trial_notes
from relval.errors import DataError, join_names, suggest
from relval.pairs.models.hedges import least_squares
from relval.pairs.selection.cointegration import COLLINEAR
from relval.pairs.settings import PairSettings
from relval.settings import ExecutionSettings
from relval.store.trials import MarketSeries, Trials, record_trials
from relval.trading import market_series
from relval.trading.liquidity import with_liquidity
from relval.trading.reading import real_trades, with_calendar, with_market_files

_FEWEST_ROWS = 40  # a shorter file is a worked example, whose flat prices say nothing


@dataclass(frozen=True)
class Pair:
    """The legs' prices, the account of their file, and the market that they were picked from."""

    prices: Prices
    provenance: Provenance
    market: MarketSeries

    def count_trials(
        self, command: str, first: int, variants: Mapping[str, int]
    ) -> tuple[int, list[str]]:
        """Record `variants` that are scored from position `first`; return the count, with notes."""
        start, end = map(plain_time, self.prices.times[[first, -1]])
        batch = Trials(command, start, end, variants)
        count, problem = record_trials(
            self.market, self.provenance.fingerprint, self.provenance.name, [batch]
        )
        return count, trial_notes(count, problem)


def read_pair(source: Source, settings: PairSettings) -> Pair:
    """Read the pair's closes, A first, from the first day on which all have a price."""
    prices, provenance = read_prices(source, settings)
    if not settings.named and len(prices.assets) != 2:
        raise DataError(
            f"{provenance.name} has {len(prices.assets):,} assets ({join_names(prices.assets)}). "
            "Name two with --pair A B."
        )
    names = settings.named or prices.assets
    for name in set(names) - set(prices.assets):
        raise DataError(f"{provenance.name} has no asset {name!r}. {suggest(name, prices.assets)}")
    pair = prices.columns([prices.assets.index(name) for name in names])
    if len(pair.times) >= _FEWEST_ROWS:
        pair, provenance = real_trades(pair, provenance)
    pair = with_calendar(pair, settings)
    if isinstance(settings, ExecutionSettings):
        pair, provenance = with_market_files(with_liquidity(pair), provenance, settings)
    both = ~np.isnan(pair.closes).any(axis=1)
    if not both.any():
        raise DataError(
            f"{' and '.join(names)} never trade on the same day. Choose another --pair."
        )
    first = int(both.argmax())
    notes = []
    if gaps := np.count_nonzero(~both[first:]):
        notes.append(
            f"On bars where a leg has no price ({gaps:,}), its last one is carried forward."
        )
    provenance = provenance.adding({"rows before both assets trade": first}, notes)
    return Pair(pair.past(first, len(both)), provenance, market_series(prices))


def check_spread(closes: np.ndarray, assets: tuple[str, ...]) -> None:
    """Refuse training closes that leave no spread."""
    refusal = f"There is no spread of {'/'.join(assets)} on the {len(closes):,} training rows:"
    if len(closes) <= len(assets):
        raise DataError(f"{refusal} a hedge fits so few exactly. Train on more rows.")
    if flat := [
        name for name, moves in zip(assets, np.ptp(closes, axis=0), strict=True) if not moves
    ]:
        raise DataError(
            f"{refusal} the price of {join_names(flat)} never moves, as after a halt or a "
            "delisting. Choose other assets or dates."
        )
    turned = (np.ascontiguousarray(np.roll(closes, leg, axis=1)) for leg in range(len(assets)))
    if not all(
        least_squares(each)[-1] ** 2 > COLLINEAR * each[:, 0].var(ddof=1) for each in turned
    ):
        raise DataError(f"{refusal} one is a linear function of the rest. Choose other assets.")
