"""What every auction command starts from: the rows, the index weights and the user's features."""

import functools
from dataclasses import replace

import numpy as np

from relval.auction.day import ByStock
from relval.auction.feature_groups.user_features import checked_groups
from relval.auction.history import AuctionData
from relval.auction.settings import InputSettings
from relval.data import Provenance, Source, read_auction, read_lookup, read_side_file
from relval.errors import DataError, join_names


def read_auction_data(source: Source, settings: InputSettings) -> tuple[AuctionData, Provenance]:
    """Read the rows, with whatever `settings` add to them."""
    rows, provenance = read_auction(source, settings)
    history = AuctionData.of(rows)
    if settings.weights is not None:
        weights, side = _read_weights(settings)
        history = replace(history, weights=weights)
        notes = _unweighted(rows["stock_id"].unique().to_numpy(), weights)
        provenance = provenance.with_side_file("weights", side).adding(notes=notes)
    if settings.features is not None:
        history = replace(history, user_groups=checked_groups(settings.features, history))
    return history, provenance


def require_targets(history: AuctionData) -> None:
    """Refuse rows that nothing can be learned from."""
    if "target" not in history.columns or np.isnan(history["target"]).all():
        raise DataError(
            "The rows have no targets. Give a file in the layout of train.csv; "
            "a file like test.csv is for `relval auction replay` and `relval predict`."
        )


def _read_weights(settings: InputSettings) -> tuple[ByStock, Provenance]:
    read = functools.partial(read_lookup, settings.weights, key="stock_id", value="weight")
    table, provenance = read_side_file("weights", settings, read)
    table = table.sort("stock_id")
    stocks, weights = table["stock_id"], table["weight"].to_numpy()
    if (wrong := ~np.isfinite(weights) | (weights < 0)).any():
        raise DataError(
            f"In --weights, stock {stocks.filter(wrong)[0]} has the weight {weights[wrong][0]}. "
            "Give each stock a number of at least 0."
        )
    if not weights.any():
        raise DataError("--weights has no weight above 0. Give the weights of the whole index.")
    return ByStock(stocks.to_numpy(), weights), provenance


def _unweighted(stocks: np.ndarray, weights: ByStock) -> list[str]:
    missing = np.setdiff1d(stocks, weights.stock_id)
    if len(missing) == len(stocks):
        raise DataError(f"--weights names none of the stocks, which are {join_names(missing)}.")
    if not len(missing):
        return []
    return [f"These stocks are not in --weights, so not in the index: {join_names(missing)}."]
