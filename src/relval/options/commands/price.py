"""``options price``: one contract."""

import math
from typing import Any

import polars as pl

from relval.errors import DataError, SettingsError, join_names
from relval.options.chain import YEAR
from relval.options.pricing.american import american_greeks, american_price
from relval.options.pricing.black import black_scholes, greeks
from relval.options.pricing.heston import HestonParameters, heston_price
from relval.options.pricing.implied import implied_vol
from relval.options.settings import PriceSettings
from relval.settings import flag, with_settings


@with_settings(PriceSettings)
def price(settings: PriceSettings) -> pl.DataFrame:
    """Value one option from a volatility, a market price, or Heston's parameters.

    Returns
    -------
    One row: ``price``, ``iv``, and the Greeks at that volatility.

    Examples
    --------
    >>> round(price(spot=42, strike=40, maturity=0.5, rate=0.1, vol=0.2)["price"].item(), 4)
    4.7594
    """
    contract = settings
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
    style: dict[str, Any] = {}
    pricer, sensitivities = black_scholes, greeks
    if contract.exercise == "american":
        if heston:
            raise SettingsError("Heston's prices are European. Drop --exercise american.")
        pricer, sensitivities, style = american_price, american_greeks, {"exercise": "american"}
        kind["dividends"] = _dividends(contract)
    elif contract.dividends:
        raise SettingsError("--dividends needs --exercise american. For a yield, use --dividend.")
    if contract.vol is not None:
        value, vol = pricer(*terms, contract.vol, **kind), contract.vol
    else:
        value = heston_price(*terms, **kind | heston) if heston else value
        vol = implied_vol(value, *terms, **kind | style)
    if contract.price is not None and math.isnan(vol):
        low, high = pricer(*terms, [0, 1e6], **kind)
        raise DataError(
            f"No volatility gives a price of {value:g}: this option is worth from {low:.6g} to "
            f"{high:.6g}. Check --spot, --rate and --dividend."
        )
    return pl.DataFrame({"price": value, "iv": vol} | sensitivities(*terms, vol, **kind)._asdict())


def _dividends(contract: PriceSettings) -> list[tuple[float, float]]:
    try:
        pairs = (each.split("=") for each in ",".join(contract.dividends).split(",") if each)
        return [(float(days) / YEAR, float(amount)) for days, amount in pairs]
    except ValueError:
        raise SettingsError(
            f"--dividends takes DAYS=AMOUNT, such as 30=0.25, not {' '.join(contract.dividends)}."
        ) from None


def _heston(contract: PriceSettings) -> dict[str, Any] | None:
    given = {name: getattr(contract, name) for name in HestonParameters._fields}
    missing = [flag(name) for name, value in given.items() if value is None]
    if 0 < len(missing) < len(given):
        raise SettingsError(f"Heston's model also needs {join_names(missing)}.")
    return None if missing else given
