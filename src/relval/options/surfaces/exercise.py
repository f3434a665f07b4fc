"""What one day's chain says of itself: its forwards, its rates, and its style of exercise."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
lazy from scipy.interpolate import PchipInterpolator

from relval.options.chain import Chain
from relval.options.pricing.american import CashDividends
from relval.options.pricing.black import OptionTerms
from relval.options.pricing.implied import implied
from relval.options.surfaces.carry import Carry
from relval.options.surfaces.implied_dividends import fit_american_carry
from relval.options.surfaces.noise import is_quoted, student_t_loss
from relval.options.surfaces.parity import Pairs, Parity, fit_parity
from relval.options.surfaces.smiles import fit_smiles

_FEWEST_PAIRS = 8
_UNDER_EXERCISE = 0.05  # of the options in the money, the share that shows them European
_BETTER = 5.0  # in log likelihood
_CONTANGO, _CONTANGO_A_YEAR = 0.03, 0.3  # more than any asset that can be stored shows
_NODES = 16
_PASSES = 2


class Reading(NamedTuple):
    """A day's carry, and its quotes as European ones on that carry.

    Attributes
    ----------
    overruled : whether the quotes contradict the rate that was given.
    pairs : how many strikes have both a call and a put.
    """

    carry: Carry
    day: Chain
    overruled: bool
    pairs: int

    @property
    def is_paired(self) -> bool:
        """Whether there are enough pairs to imply American dividends."""
        return self.pairs >= _FEWEST_PAIRS

    @property
    def shows_style(self) -> bool:
        """Whether these quotes could tell American exercise from European."""
        return self.is_paired and is_quoted(self.day) and not self.carry.on_future


def read_chain(
    day: Chain,
    exercise: str = "auto",
    dividends: CashDividends | None = None,
    on_future: bool | None = None,
) -> Reading | None:
    """Read one day's quotes. Return None if it lacks the spot or the rate, and has no pair.

    `exercise` is ``european``, ``american`` or ``auto``. With `on_future` None, the forwards tell.
    """
    is_spotless = bool(np.isnan(day.spot[0]))
    if is_spotless:
        stand_in = np.median(day.terms.strike)
        day = replace(day, spot=np.full(len(day), stand_in))
    pairs = Pairs.of(day)
    parity = fit_parity(day, pairs)
    if np.isnan(parity.forward).all() and (is_spotless or np.isnan(day.rate).any()):
        return None
    day, carry = _european(day, parity, dividends, is_spotless, on_future)
    as_european = Reading(carry, carry.applied(day), parity.overruled, len(pairs.group))
    may_be_american = exercise == "american" or (
        exercise == "auto" and as_european.shows_style and _may_be_american(day, parity, carry)
    )
    if not may_be_american:
        return as_european
    overruled, american = parity.overruled, replace(carry, is_american=True)
    if as_european.is_paired and not carry.on_future:
        fit = fit_american_carry(day, pairs, carry, dividends)
        if exercise == "auto":
            errors = (fit.errors, parity.errors[fit.sample.rows])
            ours, european = (student_t_loss(each / fit.noise) for each in errors)
            if ours + _BETTER > european + _implausibility(day, parity):
                return as_european
        american = fit.carry(carry.maturity)
        overruled = bool(np.abs(american.rate - day.rate[day.grouped()[0]]).min() > 0.01)
    return Reading(*_without_premiums(day, american), overruled, as_european.pairs)


def _european(
    day: Chain,
    parity: Parity,
    dividends: CashDividends | None,
    is_spotless: bool,
    on_future: bool | None,
) -> tuple[Chain, Carry]:
    """A slice with no pair takes the excess yield of the next that has one, or else the last."""
    firsts, cash = day.grouped()[0], dividends or CashDividends.of(None)
    maturity, spots, paired = day.terms.maturity[firsts], day.spot[firsts], parity.forward > 0
    growth = np.exp((parity.rate - day.dividend[firsts]) * maturity)
    due = (cash.times <= maturity[:, None]) * np.exp(-np.outer(parity.rate, cash.times))
    due = due @ cash.amounts
    if is_spotless:
        spots = np.full(len(firsts), (parity.forward / growth + due)[paired][0])
        day = replace(day, spot=np.full(len(day), spots[0]))
    forward = np.maximum(spots - due, 0.01 * spots) * growth
    excess = np.zeros(len(firsts))
    if paired.any():
        known = np.flatnonzero(paired)
        nearest = known[np.minimum(np.searchsorted(known, np.arange(len(firsts))), len(known) - 1)]
        excess = (np.log(parity.forward / forward) / maturity)[nearest]
    if on_future is None:
        in_contango = (excess > _CONTANGO_A_YEAR) & (excess * maturity > _CONTANGO)
        on_future = bool(2 * in_contango.sum() > len(firsts) or np.ptp(np.log(spots)) > 0.01)
    forward = forward * np.exp(excess * maturity)
    return day, Carry(float(spots[0]), maturity, forward, parity.rate, False, cash, on_future)


def _may_be_american(day: Chain, parity: Parity, carry: Carry) -> bool:
    """Whether parity's lines leave anything for early exercise to explain.

    They do if the quotes bend away from them, or if their slopes give an odd rate. But options that
    are offered under the value of exercising them are European.
    """
    sign, asks = np.where(day.terms.call, 1, -1), day.price + day.spread / 2
    prepaid = carry.forward[0] * np.exp(-carry.rate[0] * carry.maturity[0])
    worth = np.minimum(*(sign * (spot - day.terms.strike) for spot in (carry.spot, prepaid)))
    if np.sum(asks < worth - 1e-4 * carry.spot) > max(_UNDER_EXERCISE * np.sum(worth > 0), 2):
        return False
    tame = np.clip(parity.errors, -1, 1)
    is_bent = tame[1:] @ tame[:-1] > max(2.5 * (tame @ tame) / len(tame) ** 0.5, 1e-3 * len(tame))
    return bool(is_bent or _implausibility(day, parity) > 0)


def _implausibility(day: Chain, parity: Parity) -> float:
    """Early exercise steepens parity's lines, as a rate too low would. Count that against them."""
    given = np.nan_to_num(day.rate[day.grouped()[0]])
    is_doubtful = parity.overruled or np.isnan(day.rate).any()
    return 2 * _BETTER if is_doubtful and np.median(parity.rate - given) < -0.005 else 0.0


def _without_premiums(day: Chain, carry: Carry) -> tuple[Carry, Chain]:
    """Find the smiles and the premiums in turn. All but the last are taken at a few strikes."""
    day, group = carry.applied(day), day.grouped()[1]
    quotes, strike = day.price, day.terms.strike
    outside = (day.iv > 0) & ((strike >= day.terms.forward) == day.terms.call)
    vol = np.full(len(day), np.median(day.iv[outside]) if outside.any() else 0.3)
    for rows in day.slices():
        if (own := np.flatnonzero(outside[rows]) + rows.start).size:
            own = own[np.argsort(strike[own], kind="stable")]
            vol[rows] = np.interp(strike[rows], strike[own], day.iv[own])
    for _ in range(_PASSES):
        terms = carry.terms(strike, day.terms.maturity, day.terms.call)
        premium = _interpolated_premium(carry, terms, vol, group)
        price = quotes - premium
        day = replace(day, terms=terms, price=price, premium=premium, iv=implied(terms, price))
        smiles, forward = fit_smiles(day, on_future=carry.on_future)
        vol = np.exp(smiles.at(group, smiles.moneyness(group, strike)))
        carry = replace(carry, forward=forward)
    return carry, carry.applied(day, vol)


def _interpolated_premium(
    carry: Carry, terms: OptionTerms, vol: np.ndarray, group: np.ndarray
) -> np.ndarray:
    sides = np.split(np.arange(len(vol)), np.flatnonzero(np.diff(2 * group + terms.call)) + 1)
    nodes = []
    for rows in sides:
        distinct = rows[np.unique(terms.strike[rows], return_index=True)[1]]
        nodes.append(distinct[np.unique(np.linspace(0, len(distinct) - 1, _NODES).astype(int))])
    chosen, premium = np.concatenate(nodes), np.zeros(len(vol))
    premium[chosen] = carry.premium(OptionTerms(*(each[chosen] for each in terms)), vol[chosen])
    for rows, own in zip(sides, nodes, strict=True):
        if 1 < len(own) < len(rows):
            premium[rows] = PchipInterpolator(terms.strike[own], premium[own])(terms.strike[rows])
    return premium
