"""From each model's deltas to the risk that they left, and what re-hedging cost."""

import numpy as np
import polars as pl

from relval.engine import Result, WalkForwardOutput
from relval.evaluation import Scoring, score_forecasts
from relval.options.desk.deltas import BASELINE
from relval.options.desk.history import ClosingQuotes
from relval.options.quotes import KEYS
from relval.options.settings import HedgeSettings
from relval.report import Figure, ReportTable, charts

_SCORING = Scoring(time="date", baseline=BASELINE, verb="hedges")
_BUCKETS: dict[str, tuple[str, list[float]]] = {
    "moneyness": (
        "By the size of Black's delta: under 0.5 is out of the money.",
        [0.1, 0.3, 0.5, 0.7, 0.9],
    ),
    "maturity": ("By the calendar days left.", [14, 30, 60, 120, 365]),
}
_ERROR = pl.col("actual") - pl.col("predicted")


def assess(run: WalkForwardOutput[ClosingQuotes, HedgeSettings]) -> Result:
    """Score each delta on the contracts that are quoted again the next day."""
    quotes = run.history.past(run.folds[0].first, len(run.history.times))
    deltas = {name: np.concatenate(track.flat()) for name, track in run.tracks.items()}
    forecasts = _forecasts(quotes, deltas, run.settings.fee_bps / 1e4)
    scores = score_forecasts(
        forecasts, _SCORING, headline=run.headline, trials=run.trials, seed=run.settings.seed
    )
    scored = forecasts.drop_nulls("actual")
    costs = dict(scored.group_by("model").agg(pl.col("rehedge_cost").mean()).iter_rows())
    black = scores.models[BASELINE]["mse"]
    models = {
        name: {
            "gain_share": 1 - own["mse"] / black if black > 0 else np.nan,
            "rmse": own["mse"] ** 0.5,
            "rehedge_cost": np.nan if costs[name] is None else costs[name],
            **own,
        }
        for name, own in scores.models.items()
    }
    buckets = {name: _by_bucket(scored, name) for name in _BUCKETS}
    unscored = (forecasts.height - scored.height) // len(deltas)
    return run.result(
        title="Delta hedges, from each close to the next",
        models=models,
        highlights=("gain_share", "rmse", "mae", "rehedge_cost"),
        comparisons=scores.comparisons,
        verdict=scores.verdict,
        notes=[
            "An error is the change in an option's price, less its delta times the change in the "
            f"underlying. The gain is the share of {BASELINE}'s squared errors that is removed.",
            f"Re-hedging pays {run.settings.fee_bps:g} bp. Its cost is for one option and day, in "
            "the units of the price.",
            f"{unscored:,} deltas have no next day's quote, and are not scored.",
        ],
        tables={"forecasts": forecasts, **{f"by_{name}": each for name, each in buckets.items()}},
        figures=[_over_time(scored), *_by_buckets(buckets), _against_black(forecasts)],
        views=[
            ReportTable(f"Errors by {name}", _BUCKETS[name][0], table)
            for name, table in buckets.items()
        ],
    )


def _forecasts(quotes: ClosingQuotes, deltas: dict[str, np.ndarray], fee: float) -> pl.DataFrame:
    later, earlier = quotes.linked()

    def next_day(values: np.ndarray) -> np.ndarray:
        ahead = np.full(len(quotes), np.nan)
        ahead[earlier] = values[later]
        return ahead

    move = next_day(quotes["underlying_change"])
    keys = pl.DataFrame({name: quotes[name] for name in KEYS}).with_columns(cutoff="date")
    return pl.concat(
        keys.select(
            pl.lit(name).alias("model"),
            pl.all(),
            delta=delta,
            black_delta=quotes["delta"],
            predicted=delta * move,
            actual=next_day(quotes["price_change"]),
            rehedge_cost=fee * np.abs(next_day(delta) - delta) * next_day(quotes["underlying"]),
        )
        .fill_nan(None)
        .drop_nulls("black_delta")
        for name, delta in deltas.items()
    )


def _by_bucket(scored: pl.DataFrame, name: str) -> pl.DataFrame:
    days = (pl.col("expiry") - pl.col("date")).dt.total_days()
    edges = _BUCKETS[name][1]
    measure = pl.col("black_delta").abs() if name == "moneyness" else days
    labels = [f"to {edge:g}" for edge in edges] + [f"over {edges[-1]:g}"]
    place = pl.sum_horizontal(measure > edge for edge in edges).alias(name)
    table = scored.group_by("model", place, maintain_order=True).agg(
        rows=pl.len(), rmse=(_ERROR**2).mean().sqrt()
    )
    black = pl.col("rmse").filter(pl.col("model") == BASELINE).first().over(name)
    return table.sort(name, maintain_order=True).with_columns(
        pl.col(name).replace_strict(dict(enumerate(labels))),
        gain_share=1 - (pl.col("rmse") / black) ** 2,
    )


def _rivals(table: pl.DataFrame) -> list[tuple[str, pl.DataFrame]]:
    groups = table.filter(pl.col("model") != BASELINE).group_by("model", maintain_order=True)
    return [(str(name), own) for (name,), own in groups]


def _over_time(scored: pl.DataFrame) -> Figure:
    daily = scored.group_by("model", "date", maintain_order=True).agg(sse=(_ERROR**2).sum())
    black = daily.filter(model=BASELINE)["sse"]
    traces = [
        charts.line(own["date"], (black - own["sse"]).cum_sum() / black.sum(), name)
        for name, own in _rivals(daily)
    ]
    caption = (
        f"The squared errors saved so far, over all of {BASELINE}'s. A step is one day's luck."
    )
    return Figure("Gain over time", caption, traces, wide=True, layout=charts.PERCENT)


def _by_buckets(buckets: dict[str, pl.DataFrame]) -> list[Figure]:
    return [
        Figure(
            f"Gain by {name}",
            _BUCKETS[name][0],
            [charts.bars(own[name], own["gain_share"], model) for model, own in _rivals(table)],
            layout=charts.PERCENT,
        )
        for name, table in buckets.items()
    ]


def _against_black(forecasts: pl.DataFrame) -> Figure:
    calls = forecasts.filter(date=pl.col("date").max()).filter(type=pl.col("type").min())
    traces = [
        charts.dots(own["black_delta"], own["delta"] - own["black_delta"], name, size=4)
        for name, own in _rivals(calls)
    ]
    caption = "On the last day. Below zero, a model expects volatility to fall as the spot rises."
    return Figure("Each delta less Black's", caption, traces, "Black's delta", wide=True)
