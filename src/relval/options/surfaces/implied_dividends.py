"""The rate, yield and cash dividends at which American calls and puts share one volatility.

Parity is an inequality for American options. But at each strike the option that is out of the money
gives a volatility, and the other's price at that volatility depends on the carry: a put's premium
grows with the rate, and a call's with the next dividend and its nearness. The carry is fitted to
those prices, first with a yield. Where the forwards then drop between two expiries, cash dividends
are tried there, and kept if they fit better.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from relval.options.chain import YEAR, Chain
from relval.options.pricing import american
from relval.options.pricing.american import CashDividends
from relval.options.pricing.black import OptionTerms
from relval.options.pricing.implied import implied
from relval.options.surfaces.carry import ROUGH_STEPS, Carry
from relval.options.surfaces.noise import student_t_loss, student_t_weights
from relval.options.surfaces.parity import USUAL_RATE, Pairs

_MOST_PAIRS, _FEW_PAIRS, _FEWEST_EACH = 240, 120, 6
_LEAST_NOISE = 0.05  # of a pair's scale
_STARTS = ((0.5, False), (0.5, True), (0.15, True), (0.85, True))
_BORROW_SD = 0.005  # of a yield beside cash dividends
_QUARTER = 91 / YEAR
_LEAST_DIVIDEND = 0.0005  # of the spot
_MOST_STEPS, _FEW_SLICES = 12, 8
_SPOT, _YIELD, _RATES, _CASH = 0, 1, slice(2, 5), 5
"""Where the parameters are: the log of the spot's error, the yield, the rate's level, slope and
bend, and then each dividend's amount and time."""


@dataclass(frozen=True)
class Sample:
    """Some of a day's pairs. Each array is (pairs,), but `prices` is (2, pairs), calls first."""

    spot: float
    group: np.ndarray
    strike: np.ndarray
    maturity: np.ndarray
    prices: np.ndarray
    scale: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, day: Chain, pairs: Pairs) -> Self:
        """Spread a few over each slice's strikes, most thickly where the quotes are tight."""
        each, chosen = max(_MOST_PAIRS // len(np.unique(pairs.group)), _FEWEST_EACH), []
        for rows in np.split(np.arange(len(pairs.group)), np.flatnonzero(np.diff(pairs.group)) + 1):
            mass = np.cumsum(1 / pairs.scale[rows])
            places = np.searchsorted(mass, (np.arange(each) + 0.5) / each * mass[-1])
            chosen.append(rows if len(rows) <= each else rows[np.unique(places)])
        rows = np.concatenate(chosen)
        own = Pairs(*(values[rows] for values in pairs))
        prices, maturity = day.price[np.array([own.call, own.put])], day.terms.maturity[own.call]
        return cls(float(day.spot[0]), own.group, own.strike, maturity, prices, own.scale, rows)


@dataclass(frozen=True)
class CarryFit:
    """A search in progress.

    Attributes
    ----------
    point, mean, sd, low, high : the parameters, their prior, and their bounds.
    vol, errors : (pairs,) the last volatilities, and each pair's misfit over its scale.
    """

    sample: Sample
    known: CashDividends
    point: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    low: np.ndarray
    high: np.ndarray
    vol: np.ndarray
    errors: np.ndarray

    def loss(self, noise: float) -> float:
        """The negative log posterior, with a charge for each parameter."""
        prior = np.sum(((self.point - self.mean) / self.sd) ** 2) / 2
        return student_t_loss(self.errors / noise) + prior + 1.5 * len(self.point)

    @property
    def noise(self) -> float:
        """The SD of a pair's misfit, over its scale. The tail counts, since it dates dividends."""
        return max(float(np.quantile(np.abs(self.errors), 0.9)) / 1.645, _LEAST_NOISE)

    def carry(self, maturity: np.ndarray) -> Carry:
        """The carry that it has found, for slices of these maturities."""
        spot, rate, cash = self._model(self.point, maturity)
        growth = rate - self.point[_YIELD]
        paid = (cash.times <= maturity[:, None]) * np.exp(-np.outer(growth, cash.times))
        net = np.maximum(spot - paid @ cash.amounts, 0.01 * spot)
        return Carry(spot, maturity, net * np.exp(growth * maturity), rate, True, cash)

    def settled(self) -> Self:
        """Take Gauss-Newton steps under Student's t, each halved until it helps."""
        fit, ratio = self._evaluated(self.point, self.vol)
        for count in range(_MOST_STEPS):
            if count % 2 == 0 or len(fit.errors) <= _FEW_PAIRS:  # else they are dear, and reused
                slopes = fit._slopes(ratio)
            noise = fit.noise
            weighted = slopes * student_t_weights(fit.errors / noise) / noise**2
            hessian = weighted @ slopes.T + np.diag(fit.sd**-2)
            pull = weighted @ fit.errors + (fit.mean - fit.point) / fit.sd**2
            free = ~((fit.point <= fit.low) & (pull < 0) | (fit.point >= fit.high) & (pull > 0))
            step = np.zeros(len(pull))
            step[free] = np.linalg.solve(hessian[free][:, free], pull[free])
            for share in (1, 0.4, 0.1, 0.03):
                point = np.clip(fit.point + share * step, fit.low, fit.high)
                trial, trial_ratio = fit._evaluated(point, fit.vol)
                if (gain := fit.loss(noise) - trial.loss(noise)) > 0:
                    fit, ratio = trial, trial_ratio
                    break
            if gain < 0.02 * len(fit.errors) * share:
                break
        return fit

    def with_dividends(self, phase: float, afresh: bool) -> Self | None:
        """This fit with cash dividends wherever the forwards may drop, if they may anywhere.

        A long stretch between expiries gets one for each quarter. Each starts at the same `phase`
        of its own span, from 0 to 1. A yield can mimic a dividend with a rate that is too low, and
        so hide it. `afresh` starts from the prior's rate, and tries every long stretch.
        """
        sample, drops = self.sample, self._drops()
        rate = max(self.point[_RATES][0], self.mean[_RATES][0] if afresh else -1)
        drops[:, 0] += sample.spot * (rate - self.point[_RATES][0]) * (drops[:, 3] - drops[:, 2])
        rows: list[tuple[float, ...]] = []
        for drop, doubt, start, end in drops:
            count, least = max(round((end - start) / _QUARTER), 1), _LEAST_DIVIDEND * sample.spot
            if drop > max(least, doubt) or (afresh and end - start > _QUARTER / 4):
                amount, span = max(drop / count, 2 * least), (end - start) / count
                first = min(start + 0.2 / YEAR, end)
                for place in np.arange(phase, count):
                    rows.append((amount, max(amount, 10 * least), 0, 0.2 * sample.spot))
                    rows.append((max(start + place * span, first), span / 2, first, end))
        if not rows:
            return None
        mean, sd, low, high = np.array(rows).T
        point = np.append(self.point, mean)
        point[_YIELD], point[_RATES] = 0.0, (rate, 0, 0) if afresh else self.point[_RATES]
        point[_SPOT] = 0.0 if low[1] < drops[0, 3] else math.log(1 - drops[0, 0] / sample.spot)
        return replace(
            self,
            point=point,
            mean=np.append(self.mean, mean),
            sd=np.concatenate([[self.sd[_SPOT], _BORROW_SD], self.sd[_RATES], sd]),
            low=np.append(self.low, low),
            high=np.append(self.high, high),
        )

    def pruned(self) -> Self:
        """This fit without the dividends that came to next to nothing."""
        real = self.point[_CASH::2] > _LEAST_DIVIDEND * self.sample.spot / 2
        kept = np.append(np.ones(_CASH, bool), np.repeat(real, 2))
        names = ("point", "mean", "sd", "low", "high")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def _drops(self) -> np.ndarray:
        """For each stretch to an expiry: the prepaid forward's drop, its SD, the start and end."""
        sample = self.sample
        maturity, group = np.unique(sample.maturity, return_inverse=True)
        weights = 1 / (1 + (self.errors / self.noise) ** 2 / 100) / sample.scale**2
        total = np.bincount(group, weights)
        excess = np.bincount(group, weights * self.errors * sample.scale) / total
        carry = self.carry(maturity)
        prepaid = carry.forward * np.exp(-carry.rate * maturity) + excess
        doubt = self.noise * np.sqrt(1 / total + np.append(0, 1 / total[:-1]))
        drop = -np.diff(prepaid, prepend=sample.spot)
        return np.column_stack([drop, doubt, np.append(0, maturity[:-1]), maturity])

    def _model(
        self, point: np.ndarray, maturity: np.ndarray
    ) -> tuple[float, np.ndarray, CashDividends]:
        rate = np.polynomial.polynomial.polyval(np.tanh(np.sqrt(maturity)) - 0.5, point[_RATES])
        cash = self.known
        if len(point) > _CASH:
            cash = CashDividends.of(point[_CASH:].reshape(-1, 2)[:, ::-1])
        return self.sample.spot * math.exp(point[_SPOT]), rate, cash

    def _prices(self, point: np.ndarray, vol: np.ndarray, first: int = 0) -> np.ndarray:
        """(2, pairs) from the `first` on."""
        strike, maturity = self.sample.strike[first:], self.sample.maturity[first:]
        spot, rate, cash = self._model(point, maturity)
        terms = [spot, strike, maturity, rate, point[_YIELD], 0, vol[first:]]
        steps = ROUGH_STEPS if len(self.sample.strike) > _FEW_PAIRS else 2 * ROUGH_STEPS
        sides = ([*terms[:5], call, terms[6]] for call in (1, 0))
        return np.array([american.prices(side, cash, steps=steps) for side in sides])

    def _evaluated(self, point: np.ndarray, vol: np.ndarray) -> tuple[Self, np.ndarray]:
        """The fit at another point, and how to weigh each side so that the volatility cancels."""
        for _ in range(2):
            prices = self._prices(point, vol)
            vega = np.maximum(self._prices(point, 1.02 * vol) - prices, 0) / 0.02 + 1e-9
            misses, outside = self.sample.prices - prices, self.sample.prices.argmin(axis=0)
            lead = (outside, np.arange(len(vol)))
            change = np.clip(misses[lead] / vega[lead], -0.3, 0.3)
            vol = vol * np.exp(change)
            if np.median(np.abs(change)) < 0.01:
                break
        ratio = np.minimum(vega[::-1] / vega[lead], 1.5) * np.array([[1], [-1]]) / self.sample.scale
        return replace(self, point=point, vol=vol, errors=(ratio * misses).sum(axis=0)), ratio

    def _slopes(self, ratio: np.ndarray) -> np.ndarray:
        """(parameters, pairs), by differences. A dividend moves only the pairs that outlive it."""
        base, slopes = (
            self._prices(self.point, self.vol),
            np.zeros((len(self.point), len(self.vol))),
        )
        for i, sd in enumerate(self.sd):
            is_time = i >= _CASH and (i - _CASH) % 2
            start = self.low[i + 1 - is_time] if i >= _CASH else 0
            first = int(np.searchsorted(self.sample.maturity, start))
            point, bump = self.point.copy(), sd / (4 if is_time else 10)
            bump = -bump if point[i] + bump > self.high[i] else bump
            point[i] += bump
            change = self._prices(point, self.vol, first) - base[:, first:]
            slopes[i, first:] = (ratio[:, first:] * change).sum(axis=0) / bump
        return slopes


def fit_american_carry(
    day: Chain, pairs: Pairs, european: Carry, dividends: CashDividends | None
) -> CarryFit:
    """Fit one day's pairs, starting from the carry that European parity gave.

    Given `dividends`, only the rate and a yield, such as the cost of borrowing, are fitted.
    """
    sample = Sample.of(day, pairs)
    given = float(np.median(day.rate))
    rate = USUAL_RATE if math.isnan(given) else given
    forward, call = european.forward[sample.group], sample.prices.argmin(axis=0) == 0
    discount = np.exp(-rate * sample.maturity)
    terms = OptionTerms(forward, sample.strike, sample.maturity, discount, call)
    vol = implied(terms, sample.prices.min(axis=0))
    vol = np.where(vol > 0, vol, np.median(vol[vol > 0]) if (vol > 0).any() else 0.3)
    mean = np.array([0, 0, rate, 0, 0])
    sd = np.array([0.003, 0.02, 0.03 if math.isnan(given) else 0.01, 0.02, 0.02])
    start, limit = mean.copy(), np.array([0.2, 2, 1, 1, 1])
    prepaid = european.forward[0] * math.exp(-european.rate[0] * european.maturity[0])
    if european.maturity[0] < 10 / YEAR and dividends is None:
        start[_SPOT] = np.clip(math.log(prepaid / sample.spot), -0.1, 0.1)
    known = dividends or CashDividends.of(None)
    best = smooth = CarryFit(sample, known, start, mean, sd, -limit, limit, vol, vol).settled()
    # A dividend's date has false optima, and with few expiries it is the least confined.
    starts = _STARTS if len(european.maturity) <= _FEW_SLICES else _STARTS[:1]
    for phase, afresh in starts if dividends is None else ():
        if best.noise > _LEAST_NOISE and (lumpy := smooth.with_dividends(phase, afresh)):
            lumpy = lumpy.settled().pruned()
            noise = min(best.noise, lumpy.noise)
            best = lumpy if lumpy.loss(noise) < best.loss(noise) else best
    return best
