# Written by tools/stubs.py from the settings classes. Don't edit it.

from polars import DataFrame
from relval.simulation.settings import PriceSimulation
from relval.simulation.settings import PriceSimulation as PriceSimulation

def prices(
    settings: PriceSimulation | None = None,
    *,
    days: int = 1500,
    bar: str = '1d',
    assets: int = 40,
    groups: int = 4,
    pairs: int | None = None,
    baskets: int = 0,
    basket_size: int = 3,
    half_life: float = 5.0,
    break_size: float = 0.0,
    reversion: float | str = 0.4,
    nonlinear: float = 0.0,
    tails: float = 5.0,
    clustering: float = 0.3,
    gaps: float | str = 0.0,
    ohlcv: bool = False,
    value_traded: float = 500000000.0,
    delistings: float | str = 0.0,
    membership: float | str = 0.0,
    seed: int = 0,
    no_edge: bool = False,
) -> DataFrame:
    r"""Simulate closes: a market factor, group factors, noise, and planted pairs.

    Names give the truth away: ``G2_07`` is in group 2, and ``G1_P03A`` and ``G1_P03B`` are a pair,
    with A equal to a multiple of B times the exponential of an AR(1). In the basket ``G1_K01A``,
    ``G1_K01B`` and so on, A follows a weighted sum of the others likewise. Part of every other
    stock's own noise reverts. With ``no_edge`` the stocks are as correlated, but nothing reverts:
    spreads are random walks, and every price is a martingale.

    >>> prices(days=5, assets=4, groups=1, pairs=1).columns
    ['date', 'G1_03', 'G1_04', 'G1_P01A', 'G1_P01B']
    >>> prices(days=5, bar="1h", membership=0.1).columns
    ['date', 'asset', 'open', 'high', 'low', 'close', 'volume', 'member']

    Parameters
    ----------
    settings : a `PriceSimulation` to start from. The keywords below change it.
    days : How many bars.
    bar : The length of a bar. Days are weekdays; shorter bars run around the clock.
    assets : How many stocks.
    groups : How many groups share a factor, as sectors do.
    pairs : How many cointegrated pairs to plant; one for every four stocks by default.
    baskets : How many cointegrated baskets to plant. No smaller set of a basket's legs is
        cointegrated.
    basket_size : How many stocks a planted basket has.
    half_life : The bars in which half of a planted spread's gap closes.
    break_size : How far each planted spread moves for good, 70% of the way through, in its own
        SDs.
    reversion : The share of an unpaired stock's own move that is later undone, with the same
        half-life.
    nonlinear : A hidden factor that each stock follows along its own curve, in SDs of its
        noise. Try 2.
    tails : The degrees of freedom of the shocks. Fewer give fatter tails.
    clustering : The SD of log volatility, which moves slowly; 0 for constant volatility.
    gaps : The share of stocks that list late and are suspended now and then.
    ohlcv : Give a long table of whole bars, with opens, highs, lows and volume.
    value_traded : The value that the median stock trades in a day.
    delistings : The share of stocks delisted in a year, with a return of 30% up or down.
        Implies ohlcv.
    membership : The share of stocks that join or leave the universe in a year. Implies ohlcv.
    seed : The seed of everything random.
    no_edge : Plant nothing, so that no model should beat its baseline.
    """
