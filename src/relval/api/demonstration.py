"""``relval demo``: each study's default run, on simulated data with a planted edge."""

import itertools
from pathlib import Path

from relval.api.studies import OTHER_WALKS, STUDIES, study_named
from relval.engine import Result, run_study
from relval.settings import WorkerSettings
from relval.store import resolved, write_table
from relval.walkforward import parallel_map

_SLOWEST = "auction"  # it starts first, so that the others share its time


def demo(
    study: str | None = None,
    *,
    out: str | Path | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> dict[str, Result]:
    """Run one study or all of them; return each result by name.

    Each run goes to ``out/NAME``, beside its data in ``out/NAME.parquet``. By default `out` is the
    first free one of ``runs/demo``, ``runs/demo-2`` and so on.

    Parameters
    ----------
    study : ``pairs``, ``statarb``, ``options``, ``auction``, or the options study's ``hedge`` or
        ``backtest``; all by default.
    out : the folder for the runs.
    seed : of the data and the models.
    jobs : how many cores to use; all by default.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     demo("pairs", out=folder)["pairs"].verdict.finding
    'edge'
    """
    names = (Path("runs") / ("demo" if n == 1 else f"demo-{n}") for n in itertools.count(1))
    folder = Path(out) if out else next(name for name in names if not name.exists())
    chosen = [study] if study else [*STUDIES, *OTHER_WALKS]
    shared, workers = (resolved(folder), seed, jobs), WorkerSettings(jobs=jobs)
    order = sorted(chosen, key=lambda name: name != _SLOWEST)
    results = parallel_map(
        _demo, shared, order, workers, description="Studies", backend="processes"
    )
    return {name: results[order.index(name)] for name in chosen}


def _demo(shared: tuple[Path, int, int | None], name: str) -> Result:
    study, (folder, seed, jobs) = study_named(OTHER_WALKS.get(name, name), name), shared
    settings = study.settings(seed=seed, jobs=jobs, out=folder / name, **study.demo_settings)
    write_table(study.simulate(seed, False), folder / f"{name}.parquet")
    return run_study(study, folder / f"{name}.parquet", settings, recorded=False)
