"""The figures in docs/options-results.md that no one command prints.

python benchmarks/options_figures.py speed CALLS.csv
python benchmarks/options_figures.py half-years RUN_FOLDER
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import options_jobs
import options_peers as peers
import polars as pl
import threadpoolctl

from relval import options
from relval.evaluation import errors_by
from relval.options.chain import Chain
from relval.options.quotes import read_history
from relval.options.settings import QuoteSettings


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The least CPU time over so many calls, and the answer."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        answer = work()
        seconds.append(time.process_time() - start)
    return min(seconds), answer


def speed(path: str) -> None:
    """CPU time on one thread beside each peer's, on three windows of a file of quotes."""
    case = options_jobs.implied_vol("usual", Path())
    (ours, vols), (theirs, same) = timed(case.ours, 7), timed(case.peers["lbriv"].run, 7)
    case.peers["lbriv"].check(vols, same)
    print(f"implied volatility: {ours:.3f} s, lbriv {theirs:.3f} s: {theirs / ours:.1f} times")

    history, _ = read_history(path, QuoteSettings())
    count, studies = len(history.times) - 30, []
    for start in (0, count // 2, count - 1):
        rows = history.past(start, start + 30)
        frame, window = (
            rows.frame().drop("forward", "discount", "premium", "iv", "maturity"),
            Chain.of(rows).sound(),
        )
        ours, fit = timed(lambda frame=frame: options.calibrate(frame), 3)
        print(f"calibration from {rows.times[0]}: {ours:.3f} s, RMSE {fit.rmse:.8f}")
        times = {}
        for engine in peers.ENGINES:
            times[engine], rmse = timed(lambda w=window, e=engine: peers.rmse(w, e))
            ratio = times[engine] / ours
            print(f"  {engine}: {times[engine]:.2f} s, RMSE {rmse:.8f}: {ratio:.0f} times")
        fastest = min(times, key=times.get)
        studies.append(timed(lambda w=window, e=fastest: peers.one_window(w, e))[0])
    ours = timed(lambda: options.run(path, models=options_jobs.NINE, jobs=1))[0] / count
    theirs = sum(studies) / len(studies)
    print(f"nine models, a window: {ours:.3f} s, peer {theirs:.2f} s: {theirs / ours:.1f} times")


def half_years(folder: str) -> None:
    """A run's MSE times 1e5 by half-year, and then over all the days, as a Markdown table."""
    daily = errors_by(pl.read_parquet(Path(folder) / "forecasts.parquet"), "date")
    half = pl.format("{} H{}", pl.col("date").dt.year(), (pl.col("date").dt.month() + 5) // 6)
    periods = pl.concat([daily.with_columns(period=each) for each in (half, pl.lit("all"))])
    means = periods.group_by("model", "period").agg(pl.col("mse").mean() * 1e5)
    table = means.pivot("model", index="period").sort("period")
    table = table.select("period", "last_iv", "surface", "surface_br").with_columns(
        over_last_iv=pl.col("surface_br") / pl.col("last_iv"),
        over_surface=pl.col("surface_br") / pl.col("surface"),
    )
    for period, *values in table.iter_rows():
        print("|", " | ".join([period, *(f"{value:.2f}" for value in values)]), "|")


if __name__ == "__main__":
    commands = {"speed": speed, "half-years": half_years}
    if len(sys.argv) != 3 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    with threadpoolctl.threadpool_limits(1):
        commands[sys.argv[1]](sys.argv[2])
