"""Files with no known layout: what is inferred, and what is refused rather than misread."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from data.samples import CLOSES, DAYS, chain, quotes_in, rows

import relval
from relval.data import read_prices
from relval.errors import DataError


@pytest.mark.parametrize(
    "text",
    [
        chain(
            "OAK,7/21/2023,{k},{c},9,{c},{p},9,{p},6/15/2023",
            "ticker,expirDate,strike,cBidPx,cValue,cAskPx,pBidPx,pValue,pAskPx,trade_date",
        ),
        chain(
            "OAK230721C000{k}000,{c},{c},2023-06-15\nOAK230721P000{k}000,{p},{p},2023-06-15",
            "option,bid,ask,date",
        ),
    ],
)
def test_quotes_under_other_vendors_names(saved, text):
    quotes_in(saved(text))


@pytest.mark.parametrize(
    ("clocks", "minutes"),
    [
        (("000500", "001000"), (5, 10)),
        (("93000", "100000"), (570, 600)),
        (("931", "1500"), (571, 900)),
    ],
)
def test_a_time_of_day_with_no_colons(saved, clocks, minutes):
    text = rows("OAK,{d:%Y%m%d},A,{c}\nOAK,{d:%Y%m%d},B,{c}", "<TICKER>,<DATE>,<TIME>,<CLOSE>")
    text = text.replace(",A,", f",{clocks[0]},").replace(",B,", f",{clocks[1]},")
    expected = [np.datetime64(day) + np.timedelta64(m, "m") for day in DAYS for m in minutes]
    assert np.array_equal(read_prices(saved(text))[0].times, expected)


@pytest.mark.parametrize("typed", ["oak", "ＯＡＫ", "OAK."])
def test_a_ticker_typed_another_way_is_one_asset_unless_both_trade_together(saved, typed):
    text = rows("{d},OAK,{c},90", "date,ticker,close,volume")
    clean = read_prices(saved(text))[0]
    prices, provenance = read_prices(saved(text.replace("16,OAK", f"16,{typed}")))
    assert prices.assets == ("OAK",) and typed in provenance.notes[0]
    assert np.array_equal([prices.closes, prices.volume], [clean.closes, clean.volume])
    assert len(read_prices(saved(f"{text}2023-06-16,{typed},7.5,90\n"))[0].assets) == 2


@pytest.mark.parametrize("dates", ["06/01/2023 15:45,07/21/2023", "01/06/2023,21/07/2023"])
def test_an_expiry_settles_the_order_of_the_quotes_date(saved, dates):
    text = chain(dates + ",{k},C,{c}", "date,expiry,strike,type,price")
    table = relval.inspect(saved(text), kind="options", spot=50, rate=0.03).table
    assert set(table["date"]) == {dt.date(2023, 6, 1)}


def test_symbols_settle_the_order_of_dates(saved):
    text = chain(
        "OAK230707C000{k}000,06/01/2023,07/07/2023,{c},50", "contract,date,expiry,price,spot"
    )
    with pytest.raises(DataError, match="--date-order"):
        relval.inspect(saved(text), kind="options", rate=0.03)
    path = saved(text.replace("230707", "230804").replace("07/07", "08/04"))
    assert relval.inspect(path, kind="options", rate=0.03).table["date"][0] == dt.date(2023, 6, 1)


BLOCKS = [(DAYS[0], 1.5, DAYS[0], 7.5), (DAYS[1], 1.6, DAYS[2], 7.7), (DAYS[2], 1.7, "", "")]
OWN_DATES = [(DAYS[0], 1.5, 7.5), (DAYS[1], 1.6, None), (DAYS[2], 1.7, 7.7)]


@pytest.mark.parametrize(
    "header",
    ["Date,A,Date.1,B", "Date,A,Date,B", "A,,B,", "A,,B,\nDate,PX_LAST,Date,PX_LAST", ",A,,B"],
)
def test_each_asset_on_its_own_dates(saved, header):
    path = saved("\n".join([header, *(",".join(map(str, row)) for row in BLOCKS)]))
    table = relval.inspect(path).table
    assert (table.columns, table.rows()) == (["date", "A", "B"], OWN_DATES)


def test_each_asset_on_its_own_dates_in_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([("A", "", "B", ""), ("Date", "PX_LAST") * 2, *BLOCKS]):
            sheet.write_row(row, 0, [*cells[:2], "", *cells[2:]])
    assert relval.inspect(tmp_path / "a.xlsx").table.rows() == OWN_DATES


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Asia/Tokyo", "Asia/Kolkata"])
@pytest.mark.parametrize("spell", ["{:%F %T+00:00}", "{:%F %T}", "{:%s}"])
def test_midnight_east_of_greenwich_is_never_the_day_before(saved, monkeypatch, zone, spell):
    stamps = pd.DatetimeIndex(DAYS, tz=zone).tz_convert("UTC")
    cells = [int(each.timestamp()) if "%s" in spell else spell.format(each) for each in stamps]
    path = saved("Date,Close\n" + "".join(f"{cell},1.5\n" for cell in cells))
    for wrong in (None, "America/New_York"):
        with pytest.raises(DataError, match=r"row 4.*--timezone"):
            read_prices(path, timezone=wrong)
    assert read_prices(path, timezone=zone)[0].times.tolist() == DAYS


def test_a_unix_times_unit_may_change(saved):
    text = rows("{ms},{c}", "timestamp,close").replace("000,49", "000000,49")
    assert read_prices(saved(text))[0].times.tolist() == DAYS


def test_quotes_padded_with_spaces(saved):
    prices, _ = read_prices(saved(rows('"OAK"  , "{d}" ,{c}', '"ticker","date"      ,"close"')))
    assert (prices.assets, prices.closes.ravel().tolist()) == (("OAK",), CLOSES)


DOUBTS = {
    "second date": (
        "date,ticker,close,trade_date\n2023-06-16,A,50.5,2023-06-15\n2023-06-19,A,51.25,2023-06-16\n"
        "2023-06-20,A,49.75,2023-06-19\n",
        {"column": "date=trade_date"},
    ),
    "several kinds": (
        rows("{d},A,{c},bid", "date,ticker,close,side") + "2023-06-20,A,50,ask\n",
        {"layout": {"keep": {"side": ["bid"]}}},
    ),
    "there is a factor": (
        rows("{d},{c},1", "date,close,splitFactor").replace("75,1", "75,2"),
        {"column": "adjusted=close"},
    ),
    "factor adds moves": (
        rows("{d},{c},1", "date,close,adj_factor").replace("75,1", "75,1.25"),
        {"column": "adjusted=close"},
    ),
    "is negative": (rows("{d},{c},-0.5", "Date,Close,Adj Close"), {"column": "price=Close"}),
}


@pytest.mark.parametrize("message", DOUBTS)
def test_a_doubt_is_refused_and_an_option_settles_it(saved, message):
    text, options = DOUBTS[message]
    with pytest.raises(DataError, match=message):
        read_prices(saved(text))
    assert relval.inspect(saved(text), **options).table.rows() == [*zip(DAYS, CLOSES, strict=True)]


@pytest.mark.parametrize("extra", ["1999-01-04", "{d}", "{d} 16:00:00"])
def test_a_second_date_that_cannot_mislead_is_no_obstacle(saved, extra):
    path = saved(rows("{d},A,{c}," + extra, "date,ticker,close,list_date"))
    assert read_prices(path)[0].times.tolist() == DAYS
