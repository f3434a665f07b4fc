"""Refusing quotes that contradict their own terms or spot, which a model would call an edge."""

import numpy as np
import polars as pl

from relval.errors import DataError

_MOST = 0.75  # the share of the evidence that must agree before a file is refused
_FEWEST = 3
_DEEP = 0.03  # of the spot, in the money
_UNITS = 2.0  # parity's slope is a discount factor, or up to about 1 with early exercise
_FEWEST_DAYS, _MOST_LAG = 8, 5
_FOLLOWS, _BETTER = 0.6, 0.25  # correlations: of a shifted spot, and its lead over the same day's

_price, _spot, _strike = map(pl.col, ("price", "spot", "strike"))
_sign = pl.when(pl.col("type") == "call").then(1).otherwise(-1)


def check_quotes(quotes: pl.DataFrame, name: str) -> None:
    """Refuse swapped calls and puts, prices in other units than the strikes, and a shifted spot.

    `quotes` are sorted by date, expiry, type and strike. A few bad ones never cause a refusal.
    """
    _check_types(quotes, name)
    _check_parity(quotes, name)
    if quotes["spot"].count():
        _check_bounds(quotes, name)
        _check_timing(quotes, name)


def _mostly(evidence: pl.Series) -> bool:
    return evidence.count() >= _FEWEST and evidence.sum() >= _MOST * evidence.count()


def _check_types(quotes: pl.DataFrame, name: str) -> None:
    step = (_sign * _price.diff() * _strike.diff()).over("date", "expiry", "type")
    if _mostly(quotes.select(step.filter(step != 0) > 0).to_series()):
        raise DataError(
            f"{name} seems to have its calls and puts swapped: calls grow dearer at higher "
            "strikes, or puts cheaper. Correct the column of types."
        )


def _check_parity(quotes: pl.DataFrame, name: str) -> None:
    """A put less its call rises by about one for each unit of strike."""
    keys = ["date", "expiry", "strike"]
    calls, puts = (
        quotes.lazy().filter(type=kind).select(*keys, "price") for kind in ("call", "put")
    )
    slope = ((pl.col("price_right") - _price).diff() / _strike.diff()).over("date", "expiry")
    both = calls.join(puts, on=keys, maintain_order="left")
    slopes = both.select(slope.filter(slope.is_finite() & (slope != 0))).collect().to_series()
    absurd = len(slopes) and not 0.1 < np.median(slopes) < 10
    if absurd or _mostly(slopes > _UNITS) or _mostly(slopes < 1 / _UNITS):
        raise DataError(
            f"{name} has prices in other units than its strikes, as when they are per contract: by "
            f"put-call parity a put less its call rises by 1 for each unit of strike, and here by "
            f"{np.median(slopes):.3g}. Give the price of an option on one share."
        )


def _check_bounds(quotes: pl.DataFrame, name: str) -> None:
    """An option in the money is worth less than the spot or its strike, and about its exercise."""
    exercise = _sign * (_spot - _strike)
    ceiling = pl.when(_sign > 0).then(_spot).otherwise(_strike)
    deep = quotes.filter(exercise > _DEEP * _spot)
    step = (_price.diff() / _strike.diff()).abs().over("date", "expiry", "type")
    dear = _mostly(deep.select(_price > ceiling).to_series())
    dear = dear or _mostly(deep.select(step.filter(step.is_finite()) > _UNITS).to_series())
    if dear or _mostly(deep.select(_price < exercise / 5).to_series()):
        side = "above their upper" if dear else "far under their lower"
        raise DataError(
            f"{name} has most of its in-the-money prices {side} bounds, so they are in other units "
            "than the spot, as when they are per contract, or the spot is another's. Give the "
            "price of an option on one share, and check the spot."
        )


def _check_timing(quotes: pl.DataFrame, name: str) -> None:
    """Calls rise and puts fall with the spot of their own day, and not with another day's."""
    if quotes["date"].n_unique() < _FEWEST_DAYS:
        return
    change = (_sign * _price.diff().over("contract") / _spot).alias("change")
    days = (
        quotes.lazy()
        .with_columns(change)
        .group_by("date")
        .agg(pl.col("change").median(), _spot.median())
        .sort("date")
        .select("change", move=_spot.log().diff())
        .collect()
    )
    lags = np.arange(-_MOST_LAG, _MOST_LAG + 1)
    lags = lags[np.abs(lags) <= max(days.height - 2 * _FEWEST_DAYS, 1)].tolist()
    follows = {lag: _correlation(days["change"], days["move"].shift(-lag)) for lag in lags}
    lag = max(follows, key=follows.__getitem__)
    if follows[lag] > max(_FOLLOWS, follows[0] + _BETTER) and follows[0] < _FOLLOWS:
        when = (
            "the previous close"
            if lag == 1
            else f"that of {abs(lag)} trading days {'earlier' if lag > 0 else 'later'}"
        )
        raise DataError(
            f"The spot in {name} seems to be {when}, and not the quotes' own: their daily changes "
            f"have a correlation of {follows[0]:.2f} with its moves, and of {follows[lag]:.2f} "
            "once it is shifted. Give each date's own close with --spot FILE, or drop the column "
            "so that put-call parity gives it."
        )


def _correlation(a: pl.Series, b: pl.Series) -> float:
    """By rank, so that a few bad days don't decide it."""
    both = pl.DataFrame({"a": a, "b": b}).drop_nulls()
    return float(np.nan_to_num(both.select(pl.corr("a", "b", method="spearman")).item() or 0.0))
