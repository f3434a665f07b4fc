"""What the screening of a user's signals does to a result."""

from collections.abc import Sequence
from dataclasses import replace

from relval.data import Prices
from relval.engine import Result
from relval.evaluation import Verdict
from relval.report import ReportTable
from relval.statarb.user_signals.panel import PricesWithSignals
from relval.statarb.user_signals.screening import Screening, Suspect, screen

_MOST_NAMED = 3


def with_screening(result: Result, prices: Prices, *, used: bool = True) -> Result:
    """Name the signals that foretell returns far too well, and claim no edge on them.

    The verdict stands where the signals are not `used` by the headline.
    """
    if not isinstance(prices, PricesWithSignals):
        return result
    found, notes, views = screen(prices), [], []
    if used:
        result = replace(result, verdict=_doubted(result.verdict, found))
    else:
        notes.append(
            f"{result.headline} doesn't use your signals. Only a learned rule, or a model of your "
            "own, does."
        )
    if prices.unverified:
        notes.append(
            "The signals of a file can't be tested for leaks, only for foretelling returns far too "
            "well. The result holds only if each value was known on its date."
        )
    if rows := [each._asdict() for each in found.suspects]:
        caption = "They seem to have seen the future."
        views.append(ReportTable.of("Signals that are too good", caption, rows, printed=True))
    return result.adding(notes=notes, views=views, details={"suspect_signals": rows})


def _doubted(verdict: Verdict, found: Screening) -> Verdict:
    if found.suspects:
        return Verdict(
            "No edge is claimed, since a signal seems to have seen the future: "
            f"{_reasons(found.suspects)}. No honest signal does that. Check that each value is "
            "dated when it became known, or give --features code that makes it from the bars "
            "alone, which is tested for leaks."
        )
    if found.unusual and verdict.finding == "edge":
        return verdict.adding(
            f"Few honest signals are this strong, so check the dates: {_reasons(found.unusual)}."
        )
    return verdict


def _reasons(found: Sequence[Suspect]) -> str:
    return "; ".join(
        f"{each.signal} has a correlation of {each.correlation:.2f} with {each.returns}, from "
        f"{each.first} to {each.last}"
        for each in found[:_MOST_NAMED]
    )
