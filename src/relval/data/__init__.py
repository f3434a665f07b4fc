"""Files and frames in, validated tables out."""

from relval.data.auction import read_auction, read_revealed
from relval.data.calendar import Calendar, is_intraday
from relval.data.history import (
    History,
    Prices,
    Rows,
    forward_filled,
    is_known,
    plain_time,
    read_only_copy,
    simple_returns,
)
from relval.data.io.inputs import track_input, tracking_inputs
from relval.data.io.loading import Source, reading_until
from relval.data.prices.jumps import JUMP, is_jump
from relval.data.prices.reader import read_prices
from relval.data.provenance import Provenance, fingerprint
from relval.data.quotes.dividends import read_dividends
from relval.data.quotes.reader import read_quotes
from relval.data.side_files.asset_rates import read_asset_rates
from relval.data.side_files.holdings import read_holdings
from relval.data.side_files.lookups import read_lookup
from relval.data.side_files.option_positions import read_option_positions
from relval.data.side_files.reader import as_table, first_reading, matched_names, read_side_file
from relval.data.side_files.universe import read_universe
from relval.data.tables import read_table

__all__ = [
    "JUMP",
    "Calendar",
    "History",
    "Prices",
    "Provenance",
    "Rows",
    "Source",
    "as_table",
    "fingerprint",
    "first_reading",
    "forward_filled",
    "is_intraday",
    "is_jump",
    "is_known",
    "matched_names",
    "plain_time",
    "read_asset_rates",
    "read_auction",
    "read_dividends",
    "read_holdings",
    "read_lookup",
    "read_only_copy",
    "read_option_positions",
    "read_prices",
    "read_quotes",
    "read_revealed",
    "read_side_file",
    "read_table",
    "read_universe",
    "reading_until",
    "simple_returns",
    "track_input",
    "tracking_inputs",
]  # fmt: skip
