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
from relval.data.readers import Source, read_auction, read_lookup, read_prices, read_quotes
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
    "read_prices",
    "read_quotes",
    "sealed",
    "simple_returns",
    "write_table",
]  # fmt: skip
