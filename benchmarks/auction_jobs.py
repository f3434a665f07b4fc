"""The closing auction's benchmarks."""

import itertools
from pathlib import Path

import numpy as np
import polars as pl
from harness import Case, Job, Peer

import relval
from relval import auction

KEYS = ["date_id", "seconds_in_bucket", "stock_id"]
_MEMORY = 21  # the ticks that the recipe keeps for its longest window
_FAULTY = ("global_", "mid_price_movement")


def _rows(days: int, stocks: int, folder: Path) -> tuple[pl.DataFrame, Path, Path]:
    """Simulated rows, and the files of those and of their weights."""
    rows = auction.simulate(days=days, assets=stocks, truth=True)
    data, weights = folder / "rows.parquet", folder / "weights.csv"
    rows.select("stock_id", "weight").unique().write_csv(weights)
    rows = rows.drop("weight", "best_forecast")
    rows.write_parquet(data)
    return rows, data, weights


def _days(size: str, usual: int) -> int:
    return {"small": max(usual // 10, 2), "usual": usual, "large": 10 * usual}[size]


def _same_features(ours: pl.DataFrame, theirs) -> None:
    """Compare where the write-up's faults don't reach: late in a day, and away from ties."""
    theirs = theirs if isinstance(theirs, pl.DataFrame) else pl.from_pandas(theirs)
    assert len(set(ours.columns) & set(theirs.columns)) >= 143
    late = (ours["seconds_in_bucket"] >= 10 * _MEMORY).to_numpy()
    for name in set(ours.columns) & set(theirs.columns):
        if not name.startswith(_FAULTY):
            a, b = (table[name].cast(float).to_numpy() for table in (ours, theirs))
            known = late & np.isfinite(a)
            scale = np.median(np.abs(a[known]))
            close = np.isclose(a[known], b[known], rtol=1e-4, atol=1e-4 * scale + 1e-9)
            assert close.mean() > 0.999, name


def all_features(size: str, folder: Path) -> Case:
    """Every group, beside peers that compute only the write-up's."""
    return features(size, folder, "all")


def features(size: str, folder: Path, groups: str = "writeup") -> Case:
    """The write-up's 143 columns."""
    import auction_peers as peers

    rows, data, file = _rows(_days(size, 50), 200, folder)
    weights = pl.read_csv(file)
    lookup, table = dict(weights.iter_rows()), rows.to_pandas()
    return Case(
        f"{rows.height:,} rows",
        lambda: auction.features(rows, weights=weights, groups=groups, jobs=1),
        ["auction", "features", data, "--weights", file, "--groups", groups],
        {
            "pandas": Peer(
                lambda: peers.in_pandas(table, lookup, peers.stock_statistics(table)),
                _same_features,
            ),
            "polars": Peer(lambda: peers.in_polars(rows, lookup), _same_features),
        }
        if size != "large"  # each peer would need over 15 GB
        else {},
    )


def live_tick(size: str, folder: Path) -> Case:
    """One tick, features and model together."""
    return live_case({"small": 20, "usual": 200, "large": 2000}[size], folder, "ensemble")


def live_case(stocks: int, folder: Path, model: str, run: Path | None = None) -> Case:
    """A tick from a pandas frame, beside the recipe: its features on 21 ticks, and its trees."""
    import auction_peers as peers
    import lightgbm

    rows, data, file = _rows(max(2000 // stocks, 4), stocks, folder)
    if run is None:
        run = folder / "run"
        auction.run(data, weights=file, models=[model, "notebook"], out=run, jobs=1)
    saved, last = relval.load(run), rows["date_id"].max()
    day = rows.filter(date_id=last).drop("target").to_pandas()
    ticks = [tick for _, tick in day.groupby("seconds_in_bucket")]
    stream = ((date, tick) for date in itertools.count(saved.saved.last + 1) for tick in ticks)
    live = auction.Live(saved, model=model)

    def ours():
        date, tick = next(stream)
        return live.step(tick.assign(date_id=date))

    fit = saved.model_state("notebook").fitted
    booster = lightgbm.Booster(model_str=fit.learner.text)
    lookup, statistics = dict(pl.read_csv(file).iter_rows()), peers.stock_statistics(day)
    recent = day[day["seconds_in_bucket"] >= 550 - 10 * _MEMORY].reset_index(drop=True)

    def feature_set():
        table = peers.in_pandas(recent, lookup, statistics).tail(len(ticks[-1]))
        return booster.predict(table[fit.feature_set.names].to_numpy(), num_threads=1)

    def both_answer(ours, theirs) -> None:
        """The models differ; the features are compared in the job above."""
        assert len(ours) == len(theirs) and np.isfinite([ours["target"], theirs]).all()

    for _ in range(_MEMORY):
        ours()
    return Case(f"{stocks:,} stocks", ours, peers={"pandas": Peer(feature_set, both_answer)})


def weights(size: str, folder: Path) -> Case:
    """The index weights, beside numpy's SVD of a pandas pivot."""
    rows, data, _ = _rows(_days(size, 50), 50, folder)

    def pivot():
        table = rows.to_pandas().pivot(index="time_id", columns="stock_id", values="target")
        null = np.linalg.svd(table.fillna(0), full_matrices=False).Vh[-1]
        return null / null.sum()

    def check(ours, theirs) -> None:
        np.testing.assert_allclose(ours["weight"], theirs, atol=1e-6)

    return Case(
        f"{rows.height:,} rows",
        lambda: auction.weights(rows),
        ["auction", "weights", data],
        {"pandas": Peer(pivot, check)},
    )


def run(size: str, folder: Path) -> Case:
    """The default study."""
    rows, data, _ = _rows(_days(size, 30), 50, folder)
    return Case(
        f"{rows.height:,} rows", lambda: auction.run(rows, jobs=1), ["auction", "run", data]
    )


def ablate(size: str, folder: Path) -> Case:
    """One group, in and out."""
    rows, data, _ = _rows(max(_days(size, 50), 12), 50, folder)
    return Case(
        f"{rows.height:,} rows",
        lambda: auction.ablate(rows, test="lags", jobs=1),
        ["auction", "ablate", data, "--test", "lags"],
    )


JOBS = [
    Job(f"auction {job.__name__.replace('_', ' ')}", job)
    for job in (features, all_features, live_tick, weights, run, ablate)
]
