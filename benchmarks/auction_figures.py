"""The figures in docs/auction-results.md that no one command prints.

python benchmarks/auction_figures.py speed [RUN_FOLDER]
python benchmarks/auction_figures.py simulated
python benchmarks/auction_figures.py network
python benchmarks/auction_figures.py stages TRAIN.csv
"""

import collections
import functools
import resource
import sys
import tempfile
import time
import timeit
from pathlib import Path

import auction_jobs
import polars as pl

from relval import auction


def speed(run: str | None = None) -> None:
    """CPU time beside each peer's. The live tick uses a run's models, or a simulated one's."""
    with tempfile.TemporaryDirectory() as folder:
        _beside("features", auction_jobs.features("usual", Path(folder)), calls=1)
        _beside("all features", auction_jobs.all_features("usual", Path(folder)), calls=1)
        for model in ("ensemble", "network"):
            (place := Path(folder) / model).mkdir()
            case = auction_jobs.live_case(200, place, model, run and Path(run))
            _beside(f"live tick, {model}", case, calls=55)


def _beside(name: str, case, calls: int) -> None:
    def seconds(work) -> float:
        return min(timeit.repeat(work, timer=time.process_time, number=calls, repeat=3)) / calls

    answer, ours = case.ours(), seconds(case.ours)
    print(f"{name}, {case.size}: {ours * 1000:.1f} ms")
    for tool, peer in case.peers.items():
        peer.check(answer, peer.run())
        theirs = seconds(peer.run)
        print(f"  {tool}: {theirs * 1000:.1f} ms, {theirs / ours:.1f} times as long")


def _shares(rows: pl.DataFrame, models: str) -> dict[str, str]:
    """Each model's share of the best possible gain over zero."""
    result = auction.run(rows, models=models, jobs=1)
    scored = rows.filter(pl.col("date_id") >= result.scored[0])
    best = (scored["target"] - scored["best_forecast"]).abs().mean()
    zero = result.models["zero"]["mae"]
    return {
        name: f"{(zero - result.models[name]['mae']) / (zero - best):.1%}"
        for name in models.split(",")
    }


def simulated() -> None:
    """The headline's share of the best possible gain, and its largest forecast with no edge."""
    for seed in range(4):
        shares = _shares(auction.simulate(seed=seed, truth=True), "ensemble,lightgbm")
        idle = auction.run(auction.simulate(seed=seed, no_edge=True), models="ensemble", jobs=1)
        print(f"seed {seed}: {shares}; no edge {idle.forecasts['predicted'].abs().max()}")


def network() -> None:
    """The network's share of signals that aren't in a stock's own row."""
    for signal in ("order", "peers"):
        print(signal, _shares(auction.simulate(signal=signal, truth=True), "network"))


def stages(path: str) -> None:
    """The default run on one thread, with the CPU time of each stage, less the stages inside it."""
    from relval.auction import index, reading
    from relval.auction.feature_groups import feature_set
    from relval.auction.models import boosted_linear, fits, linear, trees
    from relval.engine import Result

    spent, stack = collections.Counter(), ["everything else"]

    def watch(owner, name, stage) -> None:
        function = getattr(owner, name)

        @functools.wraps(function)
        def timed(*arguments, **keywords):
            label, start = stage(*arguments) if callable(stage) else stage, time.process_time()
            stack.append(label)
            try:
                return function(*arguments, **keywords)
            finally:
                seconds = time.process_time() - start
                spent[stack.pop()] += seconds
                spent[stack[-1]] -= seconds

        setattr(owner, name, timed)

    watch(reading, "read_auction", "reading the file")
    watch(index, "estimate", "index weights")
    watch(feature_set.FeatureSet, "matrix", "features")
    watch(linear.MedianRegression, "fit", "lines")
    watch(boosted_linear.BoostedLinearModel, "fit", "the ensemble, but for its trees")
    watch(trees.Trees, "fit", lambda _, given, *rest: f"trees, {given['objective']} loss")
    watch(fits.FeatureModel, "forecast", "forecasting")
    watch(Result, "write", "report and files")
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        result = auction.run(path, out=Path(folder) / "run", jobs=1)
        spent["everything else"] += time.process_time() - start
    for stage, seconds in spent.most_common():
        print(f"{stage:<30}{seconds:7.1f} s")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # kilobytes, on Linux
    print(f"{spent.total():.0f} s in all, {peak:.2f} GB at the peak\n{result.folds}")
    print(result.scoreboard(result.highlights).frame)


if __name__ == "__main__":
    {"speed": speed, "simulated": simulated, "network": network, "stages": stages}[sys.argv[1]](
        *sys.argv[2:]
    )
