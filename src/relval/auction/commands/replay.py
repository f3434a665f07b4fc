"""``auction replay``: a file through the live protocol."""

from pathlib import Path

import polars as pl

from relval import progress
from relval.auction.live.session import Live
from relval.auction.settings import LiveSettings, ReplaySettings
from relval.auction.study import STUDY
from relval.data import Source, read_auction, read_revealed, read_side_file
from relval.engine import open_run
from relval.errors import SettingsError
from relval.settings import with_settings


@with_settings(ReplaySettings)
def replay(run: str | Path, rows: Source, settings: ReplaySettings) -> pl.DataFrame:
    """Feed a saved model one tick at a time, and collect its answers.

    Parameters
    ----------
    run : the folder of an ``auction run``.
    rows : files, or a frame, in the layout of test.csv. If they hold targets and ``revealed`` isn't
        given, each day's are revealed on the next.

    Returns
    -------
    ``row_id`` and ``target``: the competition's submission.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from relval import auction
    >>> rows = auction.simulate(days=6, assets=3)
    >>> with TemporaryDirectory() as folder:
    ...     _ = auction.run(rows, models="imbalance", end=4, out=f"{folder}/run")
    ...     replay(f"{folder}/run", rows.filter(date_id=5))["row_id"][:2].to_list()
    ['5_0_0', '5_0_1']
    """
    saved = open_run(STUDY, run, settings.models, features=settings.features)
    live = Live(saved, settings.only(LiveSettings))
    table, provenance = read_auction(rows, settings)
    provenance.warn()
    told = _revealed(table, settings)
    ticks = table.drop("target", strict=False).partition_by("date_id", "seconds_in_bucket")
    answers = []
    for tick in progress.track(ticks, "Ticks", len(ticks)):
        due = [date for date in told if date <= tick["date_id"][0]]
        answers.append(live.step(tick, pl.concat(map(told.pop, due)) if due else None))
    return pl.concat(answers)


def _revealed(table: pl.DataFrame, settings: ReplaySettings) -> dict[int, pl.DataFrame]:
    """The targets, by the day on whose first tick they arrive."""
    if settings.revealed is not None:
        revealed = read_side_file(
            "revealed", settings, lambda own: read_revealed(settings.revealed, own)
        )
    elif "target" in table.columns:
        day = pl.col("date_id")
        revealed = table.select(
            "stock_id", "seconds_in_bucket", day + 1, revealed_date_id=day, revealed_target="target"
        )
    elif settings.refit_every:
        raise SettingsError("--refit-every learns from revealed targets. Add --revealed FILE.")
    else:
        return {}
    return {date: rows for (date,), rows in revealed.partition_by("date_id", as_dict=True).items()}
