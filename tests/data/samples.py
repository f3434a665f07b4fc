"""Three closes and a small chain, to be written in any layout."""

import datetime as dt

import pytest

import relval

DAYS = [dt.date(2023, 6, day) for day in (15, 16, 19)]
CLOSES = [50.5, 51.25, 49.75]


def rows(form, header=None):
    """One line for each day: {d} is its date, {c} or {nano} its close, {s} or {ms} its time."""
    seconds = [(day - dt.date(1970, 1, 1)).days * 86_400 for day in DAYS]
    lines = [
        form.format(d=day, c=close, nano=round(close * 1e9), s=s, ms=s * 1000)
        for day, close, s in zip(DAYS, CLOSES, seconds, strict=True)
    ]
    return "\n".join([header] * bool(header) + lines) + "\n"


CHAIN = [(45, 5.6, 0.4), (50, 2.1, 1.9), (55, 0.5, 5.3)]


def chain(form, header):
    """One line for each strike {k}, with the call's {c} and the put's {p} prices."""
    return "\n".join([header, *(form.format(k=k, c=c, p=p) for k, c, p in CHAIN)]) + "\n"


EXPECTED = [
    (DAYS[0], dt.date(2023, 7, 21), kind, row[0], pytest.approx(row[place]))
    for kind, place in (("call", 1), ("put", 2))
    for row in CHAIN
]


def quotes_in(source, **options):
    found = relval.inspect(source, kind="options", rate=0.03, **options)
    assert found.table.select("date", "expiry", "type", "strike", "price").rows() == EXPECTED
    return found
