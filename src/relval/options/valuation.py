"""``options price``: one contract."""

import math
from typing import Any

import polars as pl

from relval.errors import DataError, SettingsError, listed
from relval.options.pricing.black import black_scholes, greeks
from relval.options.pricing.heston import Parameters, heston_price
from relval.options.pricing.implied import implied_vol
from relval.options.quotes import YEAR
from relval.options.settings import Contract
from relval.settings import flag


def price(contract: Contract | None = None, /, **changes: Any) -> pl.DataFrame:
    """Value one European option from a volatility, a market price, or Heston's parameters.

    Parameters
    ----------
    contract, **changes : `Contract`, by their names.

    Returns
    -------
    One row: ``price``, ``iv``, and Black-Scholes's Greeks at that volatility.

    Examples
    --------
    >>> round(price(spot=42, strike=40, maturity=0.5, rate=0.1, vol=0.2)["price"].item(), 4)
    4.7594
    """
    if contract is None and (missing := {"spot", "strike"} - changes.keys()):
        raise SettingsError(f"Give {' and '.join(map(flag, sorted(missing)))}.")
    contract = Contract.of(contract, changes)
    if (contract.maturity is None) == (contract.days is None):
        raise SettingsError("Give either --maturity, in years, or --days.")
    maturity = contract.maturity or (contract.days or 0) / YEAR
    value: Any = contract.price
    terms = contract.spot, contract.strike, maturity, contract.rate
    kind: dict[str, Any] = {"dividend": contract.dividend, "call": not contract.put}
    heston = _heston(contract)
    if [contract.vol, contract.price, heston].count(None) != 2:
        raise SettingsError(
            "Give just one of --vol, --price, and Heston's --v0 --kappa --theta --sigma --rho."
        )
    if contract.vol is not None:
        value, vol = black_scholes(*terms, contract.vol, **kind), contract.vol
    else:
        value = heston_price(*terms, **kind | heston) if heston else value
        vol = implied_vol(value, *terms, **kind)
    if contract.price is not None and math.isnan(vol):
        low, high = black_scholes(*terms, [0, 1e6], **kind)
        raise DataError(
            f"No volatility gives a price of {value:g}: this option is worth from {low:.6g} to "
            f"{high:.6g}. Check --spot, --rate and --dividend."
        )
    return pl.DataFrame({"price": value, "iv": vol} | greeks(*terms, vol, **kind)._asdict())


def _heston(contract: Contract) -> dict[str, Any] | None:
    given = {name: getattr(contract, name) for name in Parameters._fields}
    missing = [flag(name) for name, value in given.items() if value is None]
    if 0 < len(missing) < len(given):
        raise SettingsError(f"Heston's model also needs {listed(missing)}.")
    return None if missing else given
