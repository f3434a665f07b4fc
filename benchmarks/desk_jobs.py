"""A book's revaluation under scenarios, beside QuantLib, whose answers it must match."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from harness import Case, Job, Peer

from relval.options.desk.book import Book
from relval.options.surfaces.carry import Carry

CONTRACTS = {"small": 50, "usual": 500, "large": 5000}
SCENARIOS, RATE, YIELD = 500, 0.04, 0.02
_PEER_PRICES = 10_000  # QuantLib is timed on so many


def _book(count: int, *, american: bool) -> Book:
    rng, maturities = np.random.default_rng(0), np.array([0.01, 3])
    forwards = 100 * np.exp((RATE - YIELD) * maturities)
    options = {
        "strike": rng.uniform(70, 130, count),
        "maturity": rng.integers(7, 730, count) / 365,
        "type": rng.choice(["call", "put"], count),
        "iv": rng.uniform(0.15, 0.5, count),
        "quantity": rng.choice([-1.0, 1.0], count),
    }
    table = pl.DataFrame(options).with_columns(multiplier=1.0, price=0.0)
    return Book(table, 0.0, Carry(100.0, maturities, forwards, np.full(2, RATE), american))


def _quantlib(book: Book, growth: np.ndarray, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each scenario's profit, and today's deltas by differences."""
    import QuantLib as ql

    today = ql.Settings.instance().evaluationDate = ql.Date(2, 1, 2024)
    spot, vol, basis = ql.SimpleQuote(100), ql.SimpleQuote(0.2), ql.Actual365Fixed()
    curves = (ql.YieldTermStructureHandle(ql.FlatForward(today, r, basis)) for r in (YIELD, RATE))
    vols = ql.BlackConstantVol(today, ql.NullCalendar(), ql.QuoteHandle(vol), basis)
    process = ql.BlackScholesMertonProcess(
        ql.QuoteHandle(spot), *curves, ql.BlackVolTermStructureHandle(vols)
    )
    american = book.carry.is_american
    engine = ql.AnalyticEuropeanEngine(process)
    if american:
        engine = ql.QdFpAmericanEngine(process, ql.QdFpAmericanEngine.accurateScheme())
    points = [(1.0, 1.0), (1.001, 1.0), (0.999, 1.0), *zip(growth, factors, strict=True)]
    prices = np.empty((book.options.height, len(points)))
    for own, row in zip(prices, book.options.iter_rows(named=True), strict=True):
        expiry = today + round(row["maturity"] * 365)
        exercise = ql.AmericanExercise(today, expiry) if american else ql.EuropeanExercise(expiry)
        kind = ql.Option.Call if row["type"] == "call" else ql.Option.Put
        option = ql.VanillaOption(ql.PlainVanillaPayoff(kind, row["strike"]), exercise)
        option.setPricingEngine(engine)
        for place, (move, factor) in enumerate(points):
            spot.setValue(100 * move)
            vol.setValue(row["iv"] * factor)
            own[place] = option.NPV()
    return book.units @ (prices[:, 3:] - prices[:, :1]), (prices[:, 1] - prices[:, 2]) / 0.2


def revaluation(*, american: bool) -> Callable[[str, Path], Case]:
    def prepare(size: str, folder: Path) -> Case:
        book, rng = _book(CONTRACTS[size], american=american), np.random.default_rng(1)
        growth, factors = np.exp(rng.normal(0, [[0.03], [0.1]], (2, SCENARIOS)))
        vols = np.outer(factors, book.options["iv"])
        few = _PEER_PRICES // book.options.height + 7

        def same(ours: np.ndarray, theirs: tuple[np.ndarray, np.ndarray]) -> None:
            tolerance = 2e-5 if american else 1e-11  # for each contract
            np.testing.assert_allclose(ours[:few], theirs[0], atol=tolerance * len(book.units))
            np.testing.assert_allclose(book.positions()["delta"], theirs[1], atol=5e-3)

        peer = Peer(
            lambda: _quantlib(book, growth[:few], factors[:few]), same, (few + 3) / SCENARIOS
        )
        return Case(
            f"{CONTRACTS[size]:,} contracts, {SCENARIOS} scenarios",
            lambda: book.profits(growth, vols, np.zeros(SCENARIOS)),
            peers={"QuantLib": peer},
        )

    return prepare


JOBS = [
    Job("options risk: European scenarios", revaluation(american=False)),
    Job("options risk: American scenarios", revaluation(american=True)),
]
