"""The write-up's features as notebooks compute them: in pandas, and in polars.

Both follow the write-up's method, faults included, and so agree with relval only late in a day.
"""

import warnings
from itertools import combinations

import numba
import numpy as np
import polars as pl

PRICES = ["reference_price", "far_price", "near_price", "ask_price", "bid_price", "wap"]
SIZES = ["matched_size", "bid_size", "ask_size", "imbalance_size"]
QUOTES = ["ask_price", "bid_price", "ask_size", "bid_size"]
LEVELS = ["matched_size", "reference_price", "imbalance_buy_sell_size"]
TRIOS = [*combinations(["ask_price", "bid_price", "wap", "reference_price"], 3)]
TRIOS += combinations(SIZES, 3)
LAGS, WINDOWS = (1, 3, 5, 10), (3, 5, 10)

FORMULAS = {
    "imbalance_ratio": "imbalance_size / matched_size",
    "imbalance_buy_sell_size": "imbalance_size * imbalance_buy_sell_flag",
    "bid_price_over_ask_price": "bid_price / ask_price",
    "bid_ask_volume_diff": "ask_size - bid_size",
    **{f"{side}_x_size": f"{side}_price * {side}_size" for side in ("ask", "bid")},
    "volume": "bid_size + ask_size",
    "mid_price": "(bid_price + ask_price) / 2",
    "size_imbalance": "bid_size / ask_size",
    **{
        name: f"({a} - {b}) / ({a} + {b})"
        for name, a, b in [
            ("liquidity_imbalance", "bid_size", "ask_size"),
            ("matched_imbalance", "imbalance_size", "matched_size"),
            *((f"{a}_{b}_imb", a, b) for a, b in combinations(PRICES, 2)),
        ]
    },
}
"""The columns that the write-up gives to ``DataFrame.eval``."""


def _plain(c):
    """The rest that need one row alone. `c(name)` is a pandas series or a polars expression."""
    bid, ask, bids, asks = map(c, ("bid_price", "ask_price", "bid_size", "ask_size"))
    second = c("seconds_in_bucket")
    return {
        "weighted_wap": c("stock_weights") * c("wap"),
        "price_spread": ask - bid,
        "price_pressure": c("imbalance_size") * (ask - bid),
        "market_urgency": (ask - bid) * c("liquidity_imbalance"),
        "depth_pressure": (asks - bids) * (c("far_price") - c("near_price")),
        "spread_depth_ratio": (ask - bid) / (bids + asks),
        "micro_price": (bid * asks + ask * bids) / (bids + asks),
        "relative_spread": (ask - bid) / c("wap"),
        "dow": c("date_id") % 5,
        "seconds": second % 60,
        "minute": second // 60,
        "time_to_market_close": 540 - second,
    }


def _changes(c):
    return {
        f"{kind}_change_diff_{n}": c(f"bid_{kind}_diff_{n}") - c(f"ask_{kind}_diff_{n}")
        for n in WINDOWS
        for kind in ("price", "size")
    }


def _rolling():
    columns = {}
    for n in WINDOWS:
        for name in QUOTES:
            change = pl.col(f"{name}_diff_{n}")
            columns[f"rolling_diff_{name}_{n}"] = change.rolling_mean(n).over("stock_id")
            columns[f"rolling_std_diff_{name}_{n}"] = change.rolling_std(n).over("stock_id")
    return columns


@numba.njit(error_model="numpy")
def _triplet(a, b, c):
    out = np.empty(len(a))
    for i in range(len(a)):
        high, low = max(a[i], b[i], c[i]), min(a[i], b[i], c[i])
        middle = a[i] + b[i] + c[i] - high - low
        out[i] = (high - middle) / (middle - low) if middle != low else np.nan
    return out


def stock_statistics(rows):
    """Each stock's usual quotes, from a pandas frame. The write-up computes them once."""
    by, found = rows.groupby("stock_id"), {}
    for kind in ("size", "price"):
        sides = by[[f"bid_{kind}", f"ask_{kind}"]]
        found[f"global_median_{kind}"] = sides.median().sum(axis=1)
        found[f"global_std_{kind}"] = sides.std().sum(axis=1)
        found[f"global_ptp_{kind}"] = sides.max().max(axis=1) - sides.min().min(axis=1)
    return found


def in_pandas(rows, weights, statistics):
    """The recipe: pandas, with numba for the triplets and polars for the rolling windows."""
    table = rows.copy()
    with warnings.catch_warnings(action="ignore"):  # pandas warns that the frame is fragmented
        table["stock_weights"] = table["stock_id"].map(weights)
        for name, formula in FORMULAS.items():
            table[name] = table.eval(formula)
        for name, values in _plain(table.__getitem__).items():
            table[name] = values
        for trio in TRIOS:
            table["_".join(trio) + "_imb2"] = _triplet(*(table[name].to_numpy() for name in trio))

        def of(name):
            return table.groupby("stock_id")[name]

        table["wap_momentum"] = of("weighted_wap").pct_change(6)
        table["imbalance_momentum"] = of("imbalance_size").diff() / table["matched_size"]
        table["spread_intensity"] = of("price_spread").diff()
        table["mid_price_movement"] = table["mid_price"].diff(5).apply(lambda x: (x > 0) - (x < 0))
        for moment in ("mean", "std", "skew", "kurt"):
            table[f"all_prices_{moment}"] = table[PRICES].agg(moment, axis=1)
            table[f"all_sizes_{moment}"] = table[SIZES].agg(moment, axis=1)
        for n in LAGS:
            for name in LEVELS:
                table[f"{name}_shift_{n}"] = of(name).shift(n)
                table[f"{name}_ret_{n}"] = of(name).pct_change(n)
            for name in (*QUOTES, "weighted_wap", "price_spread"):
                table[f"{name}_diff_{n}"] = of(name).diff(n)
        for name, values in _changes(table.__getitem__).items():
            table[name] = values
        table = pl.from_pandas(table).with_columns(**_rolling()).to_pandas()
        for name, values in statistics.items():
            table[name] = table["stock_id"].map(values)
    return table


def in_polars(rows, weights):
    """The same columns as one lazy polars query."""
    c, first, second = pl.col, {}, {}
    for trio in TRIOS:
        high, low = pl.max_horizontal(trio), pl.min_horizontal(trio)
        middle = pl.sum_horizontal(trio) - high - low
        first["_".join(trio) + "_imb2"] = pl.when(middle != low).then(
            (high - middle) / (middle - low)
        )
    for kind, names in (("prices", PRICES), ("sizes", SIZES)):
        n, mean = pl.sum_horizontal(c(names).is_not_null()).cast(float), pl.mean_horizontal(names)
        gaps = [c(name) - mean for name in names]
        m2 = pl.sum_horizontal(g * g for g in gaps) / (n - 1)
        m3 = pl.sum_horizontal(g * g * g for g in gaps) / (m2 * m2.sqrt())
        m4 = pl.sum_horizontal(g * g * g * g for g in gaps) / (m2 * m2)
        first[f"all_{kind}_mean"], first[f"all_{kind}_std"] = mean, m2.sqrt()
        first[f"all_{kind}_skew"] = n * m3 / (n - 1) / (n - 2)
        first[f"all_{kind}_kurt"] = (
            (n * (n + 1) * m4 / (n - 1) - 3 * (n - 1) ** 2) / (n - 2) / (n - 3)
        )
    for kind in ("size", "price"):
        bid, ask = c(f"bid_{kind}"), c(f"ask_{kind}")
        span = pl.max_horizontal(bid.max(), ask.max()) - pl.min_horizontal(bid.min(), ask.min())
        second[f"global_median_{kind}"] = bid.median() + ask.median()
        second[f"global_std_{kind}"], second[f"global_ptp_{kind}"] = bid.std() + ask.std(), span
    second["wap_momentum"] = c("weighted_wap").pct_change(6)
    second["imbalance_momentum"] = c("imbalance_size").diff() / c("matched_size")
    second["spread_intensity"] = c("price_spread").diff()
    second["mid_price_movement"] = c("mid_price").diff(5).sign()
    for n in LAGS:
        second |= {f"{name}_shift_{n}": c(name).shift(n) for name in LEVELS}
        second |= {f"{name}_ret_{n}": c(name) / c(name).shift(n) - 1 for name in LEVELS}
        second |= {f"{x}_diff_{n}": c(x).diff(n) for x in (*QUOTES, "weighted_wap", "price_spread")}
    return (
        rows.lazy()
        .with_columns(stock_weights=c("stock_id").replace_strict(weights))
        .with_columns(**{name: pl.sql_expr(formula) for name, formula in FORMULAS.items()})
        .with_columns(**_plain(c), **first)
        .with_columns(**{name: values.over("stock_id") for name, values in second.items()})
        .with_columns(**_changes(c), **_rolling())
        .collect()
    )
