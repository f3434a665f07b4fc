"""The verdict on a strategy, and the notes that it needs."""

from collections.abc import Mapping

import numpy as np

from relval.data import JUMP, Prices, is_jump, plain_time
from relval.evaluation import Verdict, on_strategy
from relval.trading.execution.journal import SETTLEMENT
from relval.trading.execution.terms import TradingTerms
from relval.trading.ledger import Ledger
from relval.trading.liquidity import DORMANT_AFTER
from relval.trading.results.measures import Evaluator

_SURVIVORS = 0.005  # real universes lose a few assets in a hundred each year


def judge(
    name: str,
    ledger: Ledger,
    evaluator: Evaluator,
    hurdle: tuple[str, np.ndarray],
    market: np.ndarray,
) -> Verdict:
    """Judge a strategy against the named `hurdle`'s returns.

    An edge must also be left once its exposure to the `market` is taken out, and once its gains on
    price jumps are.
    """
    bars, against = len(ledger.equity), hurdle[0]
    if ledger.ruined:
        day = plain_time(evaluator.times[bars - 1])
        return Verdict(
            f"There is no evidence of an edge: {name} lost all its capital on {day}.", "worse"
        )

    def test(returns: np.ndarray) -> Verdict:
        return on_strategy(
            name, evaluator.evidence(returns), against=against, trials=evaluator.trials
        )

    excess, beta = ledger.returns - hurdle[1][:bars], evaluator.beta(ledger.returns, market)
    at_jumps = np.where(is_jump(ledger.marks), ledger.gains, 0.0)
    doubts = {
        f"That is after its exposure to its own universe, a beta of {beta:.2f}.": ledger.returns
        - beta * market[:bars],
        "That leaves out its gains on price jumps.": excess - at_jumps.sum(axis=1) / ledger.opening,
    }
    verdict = test(excess)
    for reason, returns in doubts.items():
        if verdict.finding == "edge" and (without := test(returns)).finding != "edge":
            verdict = Verdict(f"{without.text} {reason}")
    net = ledger.equity[-1] - ledger.capital
    if net and (share := at_jumps.sum() / net) >= 0.5:
        verdict = verdict.adding(
            f"Price jumps of over {JUMP - 1:.0%}, which may be splits or bad ticks, make "
            f"{share:.0%} of the result ({np.count_nonzero(at_jumps):,} in all)."
        )
    return verdict


def with_conditions(
    verdict: Verdict, ledger: Ledger, prices: Prices, terms: TradingTerms
) -> Verdict:
    """Add the capital that a verdict holds for, and what it assumes."""
    capital = f"This is at a capital of {ledger.capital:,.0f}"
    if prices.value_traded is None or np.isnan(prices.value_traded[-1]).all():
        capital += (
            ". With no volume, impact and the cap on participation are left out, so capacity is "
            "unknown"
        )
    elif not terms.impact:
        capital += ", with impact left out, so capacity is unknown"
    verdict = verdict.adding(f"{capital}.")
    if (
        verdict.finding == "edge"
        and (ledger.held < 0).any()
        and "shortable" not in prices.tags
        and prices.borrow_rates is None
    ):
        verdict = verdict.adding(
            f"It assumes that every short could be borrowed at {terms.borrow_rate:.1%}."
        )
    return verdict


def trading_notes(
    prices: Prices,
    times: np.ndarray,
    ledgers: Mapping[str, Ledger],
    lead: Ledger,
    terms: TradingTerms,
) -> list[str]:
    """Say how orders filled, and what became of those that didn't."""
    notes = [_terms_note(prices, terms)]
    causes = {
        "capped_orders": "were cut short by the cap on participation",
        "blocked_no_price": "lapsed for want of a price",
        "blocked_at_limit": "lapsed at a price limit",
        "blocked_not_member": "lapsed as the asset left the universe",
    }
    if counts := [
        f"{lead.unfilled[key]:,} {cause}" for key, cause in causes.items() if lead.unfilled[key]
    ]:
        notes.append(f"Of the headline's orders, {'; '.join(counts)}.")
    if (halted := lead.halted).any():
        notes.append(
            f"Holdings had no price on {halted.sum():,} asset-bars, {halted[-1].sum():,} of them "
            "on the last. They stay at their last price, outside the exposure, until they trade "
            f"again. After {DORMANT_AFTER} bars they pay no borrow."
        )
    if settled := (lead.trips["reason"] == SETTLEMENT).sum():
        notes.append(f"{settled:,} of the headline's trades ended in a delisting, settled in cash.")
    if (
        prices.value_traded is not None
        and (free := np.isnan(prices.value_traded[-1]) & lead.held.any(axis=0)).any()
    ):
        notes.append(
            f"{free.sum():,} assets that were held have no volume, and so no impact or cap."
        )
    for name, ledger in ledgers.items():
        if ledger.ruined:
            notes.append(
                f"{name} was ruined on {plain_time(times[len(ledger.equity) - 1])}, and has no "
                "returns after it."
            )
    year = round(prices.calendar.bars_per_year)
    years, gone = len(prices.times) / year, np.isnan(prices.closes[-year:]).all(axis=0).mean()
    if (
        prices.members is None
        and len(prices.assets) >= 100
        and years >= 4
        and gone < _SURVIVORS * years
    ):
        notes.append(
            f"In {years:.0f} years {gone:.1%} of the assets stop trading, so the panel looks like "
            "survivors. That flatters buying losers. Give past members too, with --universe."
        )
    return notes


def _terms_note(prices: Prices, terms: TradingTerms) -> str:
    costs = [f"{terms.fee * 1e4:g} bp"]
    if prices.spreads is not None or terms.spread:
        costs.append("half the spread")
    if prices.value_traded is not None and terms.impact:
        costs.append("their impact")
    borrow = (
        "each asset's own rate"
        if prices.borrow_rates is not None
        else f"{terms.borrow_rate:.1%} a year"
    )
    return (
        f"Orders fill at the next {'open' if terms.at_open else 'close'}, and pay "
        f"{' and '.join(costs)}. Shorts pay {borrow}, and negative cash "
        f"{terms.financing_rate:.1%}. Cash earns nothing."
    )
