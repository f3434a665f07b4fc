"""Which stocks a fit may use, and which of them it trades."""

import zlib
from collections.abc import Sequence

import numpy as np

from relval.errors import DataError, SettingsError, suggest

PAPER_STOCKS = ("600000", "600019", "000016", "000089")
FEWEST_STOCKS = 3
FEWEST_RETURNS = 60
RECENT = 63


def eligible(returns: np.ndarray) -> np.ndarray:
    """The columns with enough returns, some variety among them, and a move in the last quarter."""
    moved = np.abs(returns) > 0
    enough = np.isfinite(returns).sum(axis=0) >= FEWEST_RETURNS
    lively = (moved.sum(axis=0) >= FEWEST_RETURNS // 2) & moved[-RECENT:].any(axis=0)
    return np.flatnonzero(enough & lively)


def require_universe(returns: np.ndarray, cutoff: object) -> np.ndarray:
    """The `eligible` columns, or a refusal where they are too few to build twins from."""
    universe = eligible(returns)
    if len(universe) < FEWEST_STOCKS:
        raise DataError(
            f"Twins need at least {FEWEST_STOCKS} stocks that each have {FEWEST_RETURNS} daily "
            f"returns and still move, but on {cutoff} there are {len(universe)}. Add stocks, or "
            "choose other dates with --start and --end. For two stocks, use `relval pairs`."
        )
    return universe


def named_targets(targets: Sequence[object], assets: Sequence[str]) -> list[str]:
    """The names in ``--targets``; none if it is a count. A ticker wins over a count."""
    names = [str(target) for target in targets]
    if len(names) == 1 and names[0] not in assets and _is_count(names[0]):
        return []
    for name in names:
        if name not in assets:
            raise SettingsError(f"--targets: there is no stock {name!r}. {suggest(name, assets)}")
    return names


def choose_targets(
    targets: Sequence[object], assets: Sequence[str], universe: np.ndarray
) -> np.ndarray:
    """The positions within `universe` of the stocks that ``--targets`` asks for; all by default."""
    names = [assets[column] for column in universe]
    if named := set(named_targets(targets, assets)):
        return np.flatnonzero([name in named for name in names])
    return np.sort(in_sample_order(names)[: int(str(targets[0])) if targets else None])


def in_sample_order(names: Sequence[str]) -> np.ndarray:
    """Order stocks so that the first few are a fair sample: the paper's, then by a name's hash.

    A stock's rank owes nothing to its prices, or to which other stocks are in the file.
    """
    keys = [(name[:6] not in PAPER_STOCKS, zlib.crc32(name.encode())) for name in names]
    return np.array(sorted(range(len(names)), key=keys.__getitem__), int)


def _is_count(text: str) -> bool:
    """Six digits, or a leading zero, make a mistyped ticker."""
    return text.isdecimal() and len(text) < 6 and not text.startswith("0")
