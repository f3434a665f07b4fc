"""Tomorrow's orders, from a saved stat-arb run."""

import numpy as np
import polars as pl

from relval import trading
from relval.data import Prices
from relval.engine import PredictContext, Prediction, untuned
from relval.statarb.rules.learned import LearnedRule
from relval.statarb.rules.trader import LearnedState
from relval.statarb.settings import RunSettings


def orders(latest: PredictContext[Prices, RunSettings]) -> Prediction:
    """Orders by asset, beside each one's weight, its twin's move and the rule's signal."""
    extra, settings = latest.output.extra, latest.settings
    capital = extra["equity"] if extra["equity"] > 0 else settings.capital
    marks, (held, notes) = trading.last_marks(latest.history.closes), trading.real_book(latest)
    wanted = latest.output.wanted
    if latest.options.holdings is not None:
        wanted = _from_real_book(latest, held, capital)
    about = {"asset": latest.history.assets, "weight": np.nan_to_num(wanted * marks) / capital}
    about |= {name: extra[name][-1] for name in ("twin_return", "signal") if name in extra}
    sheet = trading.order_sheet(
        latest,
        capital=capital,
        lot=settings.lot or 1,
        about=pl.DataFrame(about, nan_to_null=True),
        wanted=wanted,
        book=(held, notes),
    )
    if latest.options.capital:
        return sheet
    sized = f"Sized for the run's equity, now {capital:,.0f}. Give your own with --capital."
    return Prediction(sheet.table, [*sheet.notes, sized])


def _from_real_book(
    latest: PredictContext[Prices, RunSettings], shares: np.ndarray, equity: float
) -> np.ndarray:
    """The learned rule's choice from the real `shares`, scaled to the run's `equity`.

    A holding within the rule's tolerance, and a lot, of the run's own target counts as being there.
    """
    state, wanted = getattr(latest.state, "rule", None), latest.output.wanted
    if not isinstance(state, LearnedState) or state.latest is None:
        return wanted
    (forecast, today), rule = state.latest, untuned(latest.fitted).rule
    assert isinstance(rule, LearnedRule)
    capital, quoted = latest.options.capital or equity, trading.last_marks(latest.history.quoted)
    held, scale = (
        np.nan_to_num(shares * quoted) / capital,
        capital / equity,
    )
    real = today._replace(
        held=held, impact=today.impact * scale**0.5, capacity=today.capacity / scale
    )
    is_stuck = (today.low == today.high) & (today.low != 0)
    real = real._replace(
        low=np.where(is_stuck, held, today.low), high=np.where(is_stuck, held, today.high)
    )
    weights, stocks = np.where(is_stuck, held, 0.0), forecast.stocks
    weights[stocks] = forecast.plan(real, rule.policy).weights
    target = np.nan_to_num(wanted * today.marks) / equity
    rounding = (latest.options.lot or latest.settings.lot or 1) * quoted / capital
    is_there = (np.abs(held - target) < rule.policy.tolerance * np.abs(target) + rounding) & (
        np.sign(held) == np.sign(target)
    )
    return np.nan_to_num(np.where(is_there, held, weights) * equity / today.marks)
