"""American prices beside QuantLib's, in error and in CPU time, on a spot of 100.

python benchmarks/american_figures.py
"""

import numpy as np
import QuantLib as ql
from options_figures import timed

from relval.options import american_price

TODAY = ql.Settings.instance().evaluationDate = ql.Date(2, 1, 2020)


def contract(strike, days, rate, vol, dividend, call, engine):
    """One of QuantLib's options, ready to be priced by ``engine(process)``."""
    curves = (ql.FlatForward(TODAY, each, ql.Actual365Fixed()) for each in (dividend, rate))
    flat = ql.BlackConstantVol(TODAY, ql.NullCalendar(), vol, ql.Actual365Fixed())
    process = ql.BlackScholesMertonProcess(
        ql.QuoteHandle(ql.SimpleQuote(100)),
        *map(ql.YieldTermStructureHandle, curves),
        ql.BlackVolTermStructureHandle(flat),
    )
    payoff = ql.PlainVanillaPayoff(1 if call else -1, strike)
    option = ql.VanillaOption(payoff, ql.AmericanExercise(TODAY, TODAY + int(days)))
    option.setPricingEngine(engine(process))
    return option


def values(options):
    return timed(lambda: np.array([option.NPV() for option in options]))


def show(name, seconds, prices, truth, ours):
    error, pace = np.abs(prices - truth).max(), len(truth) / seconds
    print(f"  {name}: {pace:,.0f} a second, error {error:.1e}, {seconds / ours:.1f} times our time")


def with_a_yield(count=2000):
    rng = np.random.default_rng(1)
    strike, days = rng.uniform(60, 150, count), rng.integers(1, 1096, count)
    rate, vol = rng.uniform(0, 0.1, count), rng.uniform(0.08, 0.8, count)
    dividend, call = rng.uniform(0, 0.1, count), rng.random(count) < 0.5

    def theirs(scheme):
        rows = zip(strike, days, rate, vol, dividend, call, strict=True)
        return values([contract(*row, lambda p: ql.QdFpAmericanEngine(p, scheme)) for row in rows])

    _, truth = theirs(ql.QdFpAmericanEngine.highPrecisionScheme())
    ours = timed(
        lambda: american_price(100, strike, days / 365, rate, vol, dividend=dividend, call=call), 3
    )
    print(f"{count:,} options with a yield, against the high-precision scheme")
    show("relval", *ours, truth, ours[0])
    show("accurate scheme", *theirs(ql.QdFpAmericanEngine.accurateScheme()), truth, ours[0])
    show("fast scheme", *theirs(ql.QdFpAmericanEngine.fastScheme()), truth, ours[0])


def with_cash(count=60):
    rng, cases = np.random.default_rng(1), []
    for i in range(count):
        days, amount = int(rng.integers(10, 731)), rng.uniform(0.2, 2)
        dates = range(int(rng.integers(1, min(days, 91))), days, 91)
        terms = rng.uniform(75, 130), days, rng.uniform(-0.01, 0.08), rng.uniform(0.12, 0.6)
        cases.append((terms, i % 2, dates, amount))

    def on_grid(terms, call, dates, amount, *sizes):
        cash = ql.DividendVector([TODAY + day for day in dates], [amount] * len(dates))
        return contract(*terms, 0, call, lambda p: ql.FdBlackScholesVanillaEngine(p, cash, *sizes))

    def theirs(*sizes):
        return values([on_grid(*case, *sizes) for case in cases])

    def one(terms, call, dates, amount):
        strike, days, rate, vol = terms
        cash = [(day / 365, amount) for day in dates]
        return american_price(100, strike, days / 365, rate, vol, call=call, dividends=cash)

    truth = 2 * theirs(4000, 1500)[1] - theirs(2000, 1500)[1]
    ours = timed(lambda: np.array([one(*case) for case in cases]), 3)
    print(f"{count} options with quarterly cash dividends, against two fine grids extrapolated")
    show("relval", *ours, truth, ours[0])
    for size in (100, 400, 1600):
        show(f"grid of {size} by {size}", *theirs(size, size), truth, ours[0])


if __name__ == "__main__":
    with_a_yield()
    with_cash()
