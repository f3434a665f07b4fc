"""Files and frames in, validated tables out."""

from relval.data.calendar import missing_times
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
from relval.data.inputs import track_input, tracking_inputs
from relval.data.jumps import JUMP, is_jump
from relval.data.origin import Origin, fingerprint
from relval.data.reading.auction import read_auction, read_revealed
from relval.data.reading.holdings import read_holdings
from relval.data.reading.loading import Source, reading_until
from relval.data.reading.lookups import read_lookup
from relval.data.reading.prices import read_prices
from relval.data.reading.quotes import read_quotes
from relval.data.reading.side_files import as_table, first_reading, matched_names, read_side_file
from relval.data.reading.tables import read_table

__all__ = [
    "JUMP", "History", "Origin", "Prices", "Rows", "Source", "as_table", "fingerprint",
    "first_reading", "forward_filled", "is_jump", "is_known", "matched_names", "missing_times",
    "plain_time", "read_auction", "read_holdings", "read_lookup", "read_prices", "read_quotes",
    "read_revealed", "read_side_file", "read_table", "reading_until", "sealed", "simple_returns",
    "track_input", "tracking_inputs",
]  # fmt: skip
