"""``relval predict`` for an options run: values for the first day that the model has not seen."""

from dataclasses import replace

import numpy as np
import polars as pl

from relval.data import Calendar
from relval.engine import PredictContext, Prediction, untuned
from relval.errors import DataError
from relval.options.chain import YEAR, Chain
from relval.options.desk.smile_delta import smile_adjustment
from relval.options.models.fits import LastImpliedVols, PricingFit, PricingOutput
from relval.options.pricing.implied import implied
from relval.options.quotes import KEYS, Quotes
from relval.options.settings import RunSettings
from relval.store import instances


def predict_output(latest: PredictContext[Quotes, RunSettings]) -> Prediction:
    """Price the newest date if it is new to the model, and else the trading day after it."""
    history, count = latest.history, len(latest.history.times)
    newest, now = history.past(count - 1, count), history.now(count - 1, count)
    spot, known = float(newest["spot"][0]), {"last_price": newest["price"]}
    if latest.outputs:
        known["last_forecast"] = latest.output.price
    if latest.outputs and not latest.options.refit:
        output = latest.output
        note = f"These are values for {now.times[0]}, at that day's spot and without its quotes."
        if "spot" in history.labels:
            note = f"These are values for {now.times[0]}, without its quotes, or the spot in them."
    else:
        now, alive = _next_day(now, history.calendar)
        output, _ = latest.fitted.step(latest.state, now)
        known = {name: values[alive] for name, values in known.items()}
        note = f"These are values for {now.times[0]}, if the spot is then {spot:g}."
    notes = [note]
    if output.replaced:
        notes.append(
            f"The model had no price for {output.replaced:,} options: those are last_iv's."
        )
    fitted = untuned(latest.fitted)
    baseline = next(instances(fitted, LastImpliedVols))  # an ensemble has one in each member
    table = _valued(now, output, baseline).with_columns(**known)
    if isinstance(fitted, PricingFit):
        is_listed = np.isin(newest["contract"], now["contract"])
        adjustment = smile_adjustment(fitted, newest)[is_listed]
        table = table.with_columns(hedge_delta=pl.col("delta") + adjustment)
    return Prediction(table, notes)


def _next_day(now: Quotes, calendar: Calendar) -> tuple[Quotes, np.ndarray]:
    """The same options a trading day later, and which of them haven't expired by then."""
    date = calendar.next_time(now.times[0])
    alive = now["expiry"] > date
    if not alive.any():
        raise DataError(f"Every option of {now.times[0]} has expired by {date}. Give newer data.")
    columns = {name: values[alive] for name, values in now.columns.items()}
    columns["date"] = np.full(alive.sum(), date)
    columns["maturity"] = columns["maturity"] - (date - now.times[0]).astype(float) / YEAR
    bounds = np.array([0, alive.sum()])
    return replace(now, times=np.array([date]), bounds=bounds, columns=columns), alive


def _valued(now: Quotes, output: PricingOutput, baseline: LastImpliedVols) -> pl.DataFrame:
    """The Greeks are at the fair value's own volatility, and the model's forward."""
    chain = baseline.chain(now).on_forward(output.forward)
    if output.discount is not None:
        chain = replace(chain, terms=chain.terms._replace(discount=output.discount))
    european = output.price if output.premium is None else output.price - output.premium
    vol = _filled(chain, implied(chain.terms, european))
    values = {"spot": chain.spot, "forward": output.forward, "fair_value": output.price, "iv": vol}
    greeks = baseline.carry_on(chain).greeks(chain.terms, vol, chain.spot)._asdict()
    return pl.DataFrame({name: now[name] for name in KEYS} | values | greeks, nan_to_null=True)


def _filled(chain: Chain, vols: np.ndarray) -> np.ndarray:
    """A value at its bound implies no volatility, so it takes that of the smile around it."""
    known, strikes, filled = vols > 0, chain.terms.strike, vols.copy()
    for rows in chain.slices() if known.any() else ():
        distance = np.abs(chain.expiry[known] - chain.expiry[rows][0])
        smile = np.flatnonzero(known)[distance == distance.min()]
        smile = smile[np.argsort(strikes[smile], kind="stable")]
        filled[rows] = np.where(
            known[rows], vols[rows], np.interp(strikes[rows], strikes[smile], vols[smile])
        )
    return filled
