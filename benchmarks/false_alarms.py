"""How often the pairs study claims an edge where there is none, with no costs to hide it."""

from relval import pairs
from relval.simulation import stocks

SEEDS = 400

if __name__ == "__main__":
    markets = (stocks.prices(seed=seed, no_edge=True) for seed in range(SEEDS))
    runs = (pairs.run(prices, models="zscore", fee_bps=0, borrow_rate=0) for prices in markets)
    print(f"{sum(run.verdict.finding == 'edge' for run in runs)} of {SEEDS} claim an edge")
