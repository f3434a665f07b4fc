"""``auction features``: the table of features."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from relval.auction.day import KEYS
from relval.auction.profiles import profiles_before
from relval.auction.reading import read_tape
from relval.auction.recipe import Recipe, chosen_groups
from relval.auction.settings import FeatureSettings
from relval.data import Source
from relval.settings import Workers
from relval.walkforward import each


def features(
    rows: Source, settings: FeatureSettings | None = None, /, **changes: Any
) -> pl.DataFrame:
    """Compute every feature for every row, each from that tick and earlier ones alone.

    Parameters
    ----------
    rows : files, or a pandas or polars frame, in the layout of train.csv or test.csv.
    settings, **changes : `FeatureSettings`, by their names. Without ``weights``, a table of
        ``stock_id`` and ``weight``, the columns that need the index are left out.

    Returns
    -------
    ``date_id``, ``seconds_in_bucket`` and ``stock_id``, sorted, and a float32 column for each
    feature. A value that isn't defined is null. The ``stock`` group uses earlier days only.

    Examples
    --------
    >>> from relval.auction import simulate
    >>> features(simulate(days=2, assets=3), groups="clock").columns[3:]
    ['dow', 'seconds', 'minute', 'time_to_market_close']
    """
    settings = FeatureSettings.of(settings, changes)
    tape, origin = read_tape(rows, settings)
    origin.warn()
    groups, days = chosen_groups(settings.groups, tape.custom), tape.days
    profiles = profiles_before(days) if "stock" in groups or tape.custom else [None] * len(days)
    recipe = Recipe.of(groups, days[0], tape.custom, weights=tape.weights, profile=profiles[0])
    matrix = np.empty((len(recipe.names), len(tape)), np.float32)

    def fill(_: None, place: int) -> None:
        out = matrix[:, tape.bounds[place] : tape.bounds[place + 1]]
        replace(recipe, profile=profiles[place]).matrix(days[place], tape.custom, out=out)

    each(fill, None, range(len(days)), Workers(jobs=settings.jobs), description="Features")
    columns = {name: tape[name] for name in KEYS} | dict(zip(recipe.names, matrix, strict=True))
    return pl.DataFrame(pl.Series(*column, nan_to_null=True) for column in columns.items())
