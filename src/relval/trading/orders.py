"""From a saved trading model to orders that can be sent."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from relval.data import Prices, read_holdings, read_side_file
from relval.engine import PredictContext, Prediction
from relval.errors import join_names
from relval.trading.execution.market import last_marks, market_of
from relval.trading.execution.terms import TradingTerms

_MOST_IMBALANCE = 0.125  # of a hedge's gross value; so one leg of two may be a quarter off


class HedgedPosition(NamedTuple):
    """Legs that are ordered together or not at all: their columns, and the model's shares."""

    legs: np.ndarray
    shares: np.ndarray


def order_sheet(
    latest: PredictContext[Prices, Any],
    *,
    capital: float,
    lot: float = 1,
    about: pl.DataFrame | None = None,
    hedges: Sequence[HedgedPosition] = (),
    wanted: np.ndarray | None = None,
    book: tuple[np.ndarray, list[str]] | None = None,
) -> Prediction:
    """Targets and orders for the close after the newest one.

    Shares are in the units that trade: each target's value is kept, at the close as it was quoted.

    Parameters
    ----------
    capital, lot : the run's.
    about : ``asset``, and columns to show beside the orders.
    hedges : the pairs that make up what the model wants. With none, the whole book is one hedge.
    wanted : the shares to hold at the run's capital, if not those of the model's last step.
    book : the `real_book`, if it has been read.
    """
    prices, options, names = latest.history, latest.options, np.array(latest.history.assets)
    marks, lot = last_marks(prices.closes), options.lot or lot
    quoted = marks if prices.unadjusted is None else last_marks(prices.unadjusted)
    scale = np.nan_to_num(marks / quoted, nan=1.0) * (options.capital or capital) / capital
    exact = (latest.output.wanted if wanted is None else wanted) * scale
    held, notes = book or real_book(latest)
    worth = np.nan_to_num(np.where(np.isnan(quoted), last_marks(latest.memory.closes), quoted))
    unpriced = np.isnan(prices.closes[-1])
    if hedges:
        sized = [HedgedPosition(legs, shares * scale[legs]) for legs, shares in hedges]
        target, frozen = _whole_hedges(sized, held, worth, unpriced, lot, names, notes)
    else:
        halted = np.isnan(prices.closes[-2:]).all(axis=0) & ~absent_assets(latest)
        worth[halted] = 0.0  # the model has unwound their hedges
        target, frozen = _whole_book(exact, held, worth, unpriced, lot, names, notes)
    # Orders are whole lots, but a holding that is to go goes entirely.
    order = np.where(frozen, 0.0, np.where(target == 0, -held, _in_lots(target - held, lot))) + 0.0
    if len(small := names[is_small := _too_small(order * quoted, options.min_order, hedges)]):
        order[is_small], frozen = 0.0, frozen | is_small
        notes.append(
            f"{len(small):,} orders are under --min-order, and left out: {join_names(small)}."
        )
        if not hedges and _is_lopsided(exact, held + order, worth):
            notes.append("Without those orders the book is not hedged. Lower --min-order.")
    sheet = pl.DataFrame(
        {
            "date": prices.calendar.stamps(prices.times[[-1] * len(held)]),
            "asset": prices.assets,
            "price": quoted,
            "held": held,
            "target": np.where(frozen, held, target) + 0.0,
            "order": order,
            "order_value": order * quoted,
            "exact_target": exact,
        },
        nan_to_null=True,
    )
    shown = (exact != 0) | (held != 0)
    if about is not None:
        sheet = sheet.join(about, on="asset", how="left", maintain_order="left")
    sheet = sheet.with_columns(**_expected_costs(latest, order * quoted))
    if over := sheet.filter(
        pl.col("volume_share") > 1.01 * (latest.settings.participation or np.inf)
    )["asset"].to_list():
        notes.append(f"These orders exceed --participation, and may not fill: {join_names(over)}.")
    if len(stuck := names[unpriced & shown]):
        notes.append(f"No price on the newest date, so no order: {join_names(stuck)}.")
    if not shown.any():
        notes.append("The model wants no holdings: it stays in cash.")
    return Prediction(sheet.filter(shown).with_columns(verdict=pl.lit(latest.verdict)), notes)


def absent_assets(latest: PredictContext[Prices, Any]) -> np.ndarray:
    """Mark the assets that traded on the run's last bar, and that the new data lacks altogether."""
    return np.isnan(latest.history.closes).all(axis=0) & ~np.isnan(latest.memory.closes[-1])


def real_book(latest: PredictContext[Prices, Any]) -> tuple[np.ndarray, list[str]]:
    """Return the (assets,) real shares that ``--holdings`` gives, and notes on them."""
    options, assets = latest.options, latest.history.assets
    if options.holdings is None:
        return np.zeros(len(assets)), []
    held, provenance = read_side_file(
        "holdings",
        options,
        lambda own: read_holdings(options.holdings, assets, own, options.account),
    )
    notes = [f"In the holdings: {remark}" for remark in provenance.remarks()]
    if unknown := sorted(name for name in held.keys() - set(assets) if held[name]):
        notes.append(
            "You hold assets that the run doesn't know, and they get no order: "
            f"{join_names(unknown)}."
        )
    return np.array([held.get(asset, 0.0) for asset in assets]), notes


def _too_small(values: np.ndarray, least: float, hedges: Sequence[HedgedPosition]) -> np.ndarray:
    """Mark the orders that are worth less than `least`. A hedge's legs stay if any of them does."""
    is_kept = _with_partners(np.abs(values) >= least, [legs for legs, _ in hedges])
    return ~is_kept & (np.abs(values) > 0)


def _with_partners(marked: np.ndarray, hedges: Sequence[np.ndarray]) -> np.ndarray:
    """Mark the other legs of each `marked` asset, and so on along hedges that share an asset."""
    marked = marked.copy()
    while partly := [legs for legs in hedges if marked[legs].any() and not marked[legs].all()]:
        marked[np.concatenate(partly)] = True
    return marked


def _expected_costs(
    latest: PredictContext[Prices, Any], values: np.ndarray
) -> dict[str, pl.Series]:
    """Each order's share of the median value traded, and its fees, taxes, spread and impact."""
    last = latest.history.rows(slice(-1, None))
    market, sizes = market_of(last, TradingTerms.of(latest.settings)), np.abs(values)
    rates = np.where(values > 0, market.buy_fee[-1], market.sell_fee[-1]) + market.half_spread[-1]
    usual = np.nan if last.value_traded is None else last.value_traded[0]
    with np.errstate(divide="ignore", invalid="ignore"):
        columns = {
            "volume_share": sizes / usual,
            "expected_cost": sizes * (rates + market.impact[-1] * np.sqrt(sizes)),
        }
    return {name: pl.Series(each, nan_to_null=True) for name, each in columns.items()}


def _in_lots(shares: np.ndarray, lot: float) -> np.ndarray:
    return np.round(np.round(shares / lot) * lot, 12)


def _is_lopsided(exact: np.ndarray, whole: np.ndarray, worth: np.ndarray) -> bool:
    """Whether `whole` shares lack a side of a hedge, or stray too far from its balance."""
    wanted, got = exact * worth, whole * worth
    if not (wanted.min(initial=0) < 0 < wanted.max(initial=0) and got.any()):
        return False
    drift = got.sum() / np.abs(got).sum() - wanted.sum() / np.abs(wanted).sum()
    return bool(abs(drift) > _MOST_IMBALANCE or not got.min() < 0 < got.max())


def _whole_hedges(
    hedges: Sequence[HedgedPosition],
    held: np.ndarray,
    worth: np.ndarray,
    unpriced: np.ndarray,
    lot: float,
    names: np.ndarray,
    notes: list[str],
) -> tuple[np.ndarray, np.ndarray]:
    """The targets, and the assets that get no order since they hang on a leg with no price."""
    owned = [
        legs for legs, shares in hedges if held[legs].all() or (shares.any() and held[legs].any())
    ]
    frozen, target = _with_partners(unpriced, owned), np.zeros(len(held))
    for legs, shares in hedges:
        label, whole = "/".join(names[legs]), _in_lots(shares, lot)
        if frozen[legs].any():
            if len(legs) > 1 and (shares.any() or held[legs].all()):
                notes.append(f"A leg of {label} can't be traded, so neither leg is ordered.")
        elif whole.all():
            if _is_lopsided(shares, whole, worth[legs]):
                coarsest = np.abs(shares).argmin()
                shares = shares * whole[coarsest] / shares[coarsest]
                notes.append(f"{label} is resized, so that whole lots keep its hedge.")
            target[legs] += shares
        elif shares.any():
            notes.append(
                f"A leg of {label} is under half a lot, so neither leg is wanted. Raise --capital, "
                "or lower --lot."
            )
    return _in_lots(target, lot), frozen


def _whole_book(
    exact: np.ndarray,
    held: np.ndarray,
    worth: np.ndarray,
    unpriced: np.ndarray,
    lot: float,
    names: np.ndarray,
    notes: list[str],
) -> tuple[np.ndarray, np.ndarray]:
    """The targets, and the assets that get no order: all, if the book would lose its hedge."""
    target = _in_lots(exact, lot)
    if len(small := names[(exact != 0) & (target == 0)]):
        notes.append(f"The target is under half a lot, so it is zero: {join_names(small)}.")
    after = np.where(unpriced, held, target)
    if not _is_lopsided(exact, after, worth):
        return target, unpriced
    notes.append(
        "In whole lots, and without the assets that have no price, the book would not be hedged, "
        "so nothing is ordered. Raise --capital, lower --lot, or complete the prices."
    )
    return target, np.ones(len(held), bool)
