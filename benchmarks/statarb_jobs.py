"""The stat-arb study's benchmarks, on simulated markets."""

from pathlib import Path

import numpy as np
from harness import Case, Job, Peer

from relval import statarb
from relval.data import read_prices
from relval.simulation import stocks
from relval.statarb.rules import ou
from relval.statarb.twins import linear
from relval.statarb.twins.autoencoder import fit_autoencoder
from relval.statarb.twins.scaling import moves_from_start

SCALE = {"small": 0.2, "usual": 1, "large": 10}
WINDOW, FOLD, SAMPLE = 504, 126, 10


def _scaled(assets: int) -> tuple[np.ndarray, np.ndarray]:
    """A window of scaled returns, and the fold after it."""
    closes = read_prices(stocks.prices(days=20 + WINDOW + FOLD, assets=assets))[0].closes
    scaled = moves_from_start(closes)[0].scaled[20:]
    return scaled[:WINDOW], scaled[WINDOW:]


def _prices(folder: Path, days: int, assets: int) -> Path:
    stocks.prices(days=days, assets=assets).write_parquet(folder / "prices.parquet")
    return folder / "prices.parquet"


def _same_sample(ours: np.ndarray, theirs: np.ndarray) -> None:
    np.testing.assert_allclose(ours[:, :SAMPLE], theirs, atol=1e-4)  # ours is stored in float32


def ridge_twins(size: str, folder: Path) -> Case:
    assets = int(500 * SCALE[size])
    past, new = _scaled(assets)
    basis = linear.spectrum(past)
    alpha = 5 * basis.noise(10) * assets

    def one_by_one() -> np.ndarray:
        from sklearn.linear_model import Ridge

        return np.column_stack(
            [
                Ridge(alpha, fit_intercept=False)
                .fit(np.delete(past, stock, 1), past[:, stock])
                .predict(np.delete(new, stock, 1))
                for stock in range(SAMPLE)
            ]
        )

    return Case(
        f"{assets:,} stocks, {WINDOW} days",
        lambda: linear.ridge(linear.spectrum(past), 5).estimate(new),
        peers={"scikit-learn": Peer(one_by_one, _same_sample, SAMPLE / assets)},
    )


def autoencoder_twins(size: str, folder: Path) -> Case:
    assets = int(500 * SCALE[size])
    past, new = _scaled(assets)
    return Case(
        f"{assets:,} stocks, {WINDOW} days", lambda: fit_autoencoder(past, 5, 0).estimate(new)
    )


def s_scores(size: str, folder: Path) -> Case:
    assets = int(500 * SCALE[size])
    residuals = np.random.default_rng(0).normal(size=(ou.DAYS, assets))

    def one_by_one() -> np.ndarray:
        from statsmodels.tsa.ar_model import AutoReg

        paths = (residuals - residuals.mean(axis=0)).cumsum(axis=0).T
        fits = [AutoReg(path, 1).fit() for path in paths]
        a, b = np.array([fit.params for fit in fits]).T
        b[-np.log(b) * 252 <= 8.4] = np.nan
        mean, variance = a / (1 - b), np.array([fit.resid.var(ddof=2) for fit in fits])
        return -(mean - np.nanmean(mean)) / np.sqrt(variance / (1 - b**2))

    return Case(
        f"{assets:,} stocks, one day",
        lambda: ou.s_scores(residuals, np.ones(assets, bool)),
        peers={"statsmodels": Peer(one_by_one, np.testing.assert_allclose)},
    )


def run(size: str, folder: Path) -> Case:
    assets = int(100 * SCALE[size])
    path = _prices(folder, 1500, assets)
    return Case(
        f"{assets:,} stocks, 1,500 days, 5 models",
        lambda: statarb.run(path, jobs=1),
        ["statarb", "run", path, "--jobs", "1", "--out", folder / "run", "--overwrite"],
    )


def replicate(size: str, folder: Path) -> Case:
    targets = max(int(4 * SCALE[size]), 1)
    path = _prices(folder, 1500, 100)
    flags = ["--twin", "stacked", "--targets", str(targets), "--jobs", "1"]
    return Case(
        f"100 stocks, 1,500 days, {4 * targets} networks",
        lambda: statarb.replicate(path, twin="stacked", targets=targets, jobs=1),
        ["statarb", "replicate", path, *flags],
    )


JOBS = [
    Job("statarb ridge twins", ridge_twins),
    Job("statarb autoencoder twins", autoencoder_twins),
    Job("statarb s-scores", s_scores),
    Job("statarb run", run),
    Job("statarb replicate", replicate),
]
