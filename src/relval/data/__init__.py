"""Files and frames in, validated tables out."""

from relval.data.history import (
    History,
    Prices,
    Rows,
    forward_filled,
    is_known,
    plain_time,
    sealed,
    simple_returns,
)
from relval.data.jumps import JUMP, is_jump
from relval.data.origin import Origin, fingerprint
from relval.data.reading.auction import read_auction, read_revealed
from relval.data.reading.loading import Source
from relval.data.reading.lookups import read_lookup
from relval.data.reading.prices import read_prices
from relval.data.reading.quotes import read_quotes
from relval.data.reading.tables import read_table
from relval.data.writing import check_target, write_table

__all__ = [
    "JUMP",
    "History",
    "Origin",
    "Prices",
    "Rows",
    "Source",
    "check_target",
    "fingerprint",
    "forward_filled",
    "is_jump",
    "is_known",
    "plain_time",
    "read_auction",
    "read_lookup",
    "read_prices",
    "read_quotes",
    "read_revealed",
    "read_table",
    "sealed",
    "simple_returns",
    "write_table",
]  # fmt: skip
