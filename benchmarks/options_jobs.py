"""The options study's benchmarks, on simulated chains."""

import functools
import warnings
from pathlib import Path

import numpy as np
import options_peers as peers
from harness import Case, Job, Peer

from relval import options
from relval.engine import Result
from relval.errors import DataWarning
from relval.options.chain import Chain
from relval.options.quotes import read_history
from relval.options.settings import QuoteSettings

SCALE = {"small": 0.1, "usual": 1, "large": 10}
NINE = "bs,hs,nn,lm,br,bsy,hsy,bs_br,hs_br"


def _quotes(folder: Path, days: int, strikes: int = 8) -> Path:
    options.simulate(days=days, assets=strikes).write_parquet(folder / "quotes.parquet")
    return folder / "quotes.parquet"


def _sound(path: Path, days: int) -> Chain:
    return Chain.of(read_history(path, QuoteSettings())[0].past(0, days)).sound()


def _same(ours: np.ndarray, theirs: np.ndarray) -> None:
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-6)


def implied_vol(size: str, folder: Path) -> Case:
    count, rng = int(1e6 * SCALE[size]), np.random.default_rng(0)
    maturity, vol = rng.uniform(0.02, 2, count), rng.uniform(0.1, 0.8, count)
    strike = 100 * np.exp(rng.uniform(-3, 3, count) * vol * np.sqrt(maturity))
    price = options.black_scholes(100, strike, maturity, 0, vol)
    return Case(
        f"{count:,} options",
        lambda: options.implied_vol(price, 100, strike, maturity, 0),
        peers={"lbriv": Peer(lambda: peers.lbriv_vols(price, strike, maturity), _same)},
    )


def heston_price(size: str, folder: Path) -> Case:
    days = int(100 * SCALE[size])
    quotes, model = _sound(_quotes(folder, days), days), [0.04, 2.0, 0.06, 0.6, -0.6]
    terms, keywords = (
        quotes.terms,
        dict(zip(("v0", "kappa", "theta", "sigma", "rho"), model, strict=True)),
    )
    built = functools.cache(lambda: peers.QuantLibHeston(quotes, model))
    contracts = terms.forward * terms.discount, terms.strike, terms.maturity, quotes.rate
    return Case(
        f"{len(quotes):,} options",
        lambda: options.heston_price(*contracts, call=terms.call, **keywords),
        peers={"QuantLib": Peer(lambda: built().prices(), _same)},
    )


def calibrate(size: str, folder: Path) -> Case:
    days = int(30 * SCALE[size])
    path = _quotes(folder, days)
    quotes = _sound(path, days)

    def no_worse(ours: float, theirs: float) -> None:
        assert ours <= theirs * (1 + 1e-4), (ours, theirs)

    return Case(
        f"{days} days, {len(quotes):,} quotes",
        lambda: options.calibrate(path).rmse,
        ["options", "calibrate", path],
        {"QuantLib": Peer(lambda: peers.rmse(quotes), no_worse)},
    )


def nine_models(size: str, folder: Path) -> Case:
    windows = int(30 * SCALE[size])
    path = _quotes(folder, 30 + windows)
    first = _sound(path, 30)

    def no_worse(ours: Result, theirs: dict[str, float]) -> None:
        for name, mse in theirs.items():
            assert ours.fits.filter(model=name)["in_sample_mse"][0] <= mse * (1 + 1e-3), name

    return Case(
        f"{windows} windows of 30 days",
        lambda: options.run(path, models=NINE, jobs=1),
        ["options", "run", path, "--models", NINE, "--jobs", "1", "--out", folder / "run"],
        {"QuantLib and SciPy": Peer(lambda: peers.one_window(first), no_worse, 1 / windows)},
    )


def run(size: str, folder: Path) -> Case:
    days = int(100 * SCALE[size])
    path = _quotes(folder, 30 + days)
    return Case(
        f"{days} days scored, 8 strikes, 4 expiries",
        lambda: options.run(path, jobs=1),
        ["options", "run", path, "--jobs", "1", "--out", folder / "run"],
    )


def screen(size: str, folder: Path) -> Case:
    warnings.simplefilter("ignore", DataWarning)
    strikes = int(50 * SCALE[size])
    path = _quotes(folder, 1, strikes)
    return Case(
        f"{strikes} strikes, 4 expiries", lambda: options.screen(path), ["options", "screen", path]
    )


JOBS = [
    Job("options: implied volatility", implied_vol),
    Job("options: Heston prices", heston_price),
    Job("options calibrate", calibrate),
    Job("options run, the nine models", nine_models),
    Job("options run", run),
    Job("options screen", screen),
]
