"""``relval demo``: each study's default run, on simulated data with a planted edge."""

import itertools
from dataclasses import replace
from pathlib import Path

from relval.api.studies import STUDIES, study_named
from relval.data import write_table
from relval.engine import Result, run_study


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
    """
    names = (Path("runs") / ("demo" if n == 1 else f"demo-{n}") for n in itertools.count(1))
    folder = Path(out) if out else next(name for name in names if not name.exists())
    results = {}
    for chosen in map(study_named, [study] if study else STUDIES):
        settings = chosen.settings(seed=seed, jobs=jobs)
        data = folder / f"{chosen.name}.parquet"
        write_table(chosen.simulate(seed, False), data)
        results[chosen.name] = run_study(chosen, data, replace(settings, out=folder / chosen.name))
    return results
