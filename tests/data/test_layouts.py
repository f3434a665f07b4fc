"""Vendors' layouts and a user's own; and the files that inference refuses rather than misreads."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import relval
from relval.data import read_prices
from relval.data.layouts.layout import known_layouts
from relval.errors import DataError, SettingsError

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


UDIFF = "TradDt,Src,FinInstrmTp,TckrSymb,SctySrs,ClsPric,LastPric,TtlTradgVol"
PRICES = {
    "crsp": ("a.csv", "10107", rows("10107,{d:%Y%m%d},OAK,{c},90", "PERMNO,date,TICKER,PRC,VOL")),
    "crsp-ciz": ("a.csv", "10107", rows("10107,OAK,{d},{c}", "PERMNO,Ticker,DlyCalDt,DlyPrc")),
    "compustat": (
        "a.csv",
        "OAK",
        rows("1690,{d},OAK,{c},2,1.3", "gvkey,datadate,tic,prccd,ajexdi,trfd"),
    ),
    "compustat-monthly": (
        "a.csv",
        "OAK",
        rows("{d},OAK,{c},2,1.3", "datadate,tic,prccm,ajexm,trfm"),
    ),
    "kraken": ("OAKUSD_1440.csv", "OAKUSD", rows("{s},50,52,49,{c},7.5,3")),
    "polygon-grouped": ("a.csv", "OAK", rows("OAK,9,50,{c},52,49,{ms},4", "T,v,o,c,h,l,t,n")),
    "databento": (
        "a.csv",
        "38",
        rows("{ms}000000,35,38,{nano},9", "ts_event,rtype,instrument_id,close,volume"),
    ),
    "bloomberg": ("a.csv", "OAK US Equity", rows("{d},{c}", "Dates,OAK US Equity")),
    "qlib": (
        "a.csv",
        "SH600001",
        rows("SH600001,{d},{c},0.2", "instrument,datetime,$close,$factor"),
    ),
    "binance": ("OAKUSDT-1d-2023-06.csv", "OAKUSDT", rows("{ms},50,52,49,{c},7,{ms},350,3,1,50,0")),
    "metatrader5": (
        "OAK_Daily_202306150000_202306190000.csv",
        "OAK",
        rows("{d:%Y.%m.%d}\t{c}\t40\t0", "<DATE>\t<CLOSE>\t<TICKVOL>\t<VOL>").replace(
            "\t0", "\t9", 1
        ),
    ),
    "metatrader4": ("OAK.csv", "OAK", rows("{d:%Y.%m.%d},00:00,50,52,49,{c},40")),
    "polygon": ("OAK.csv", "OAK", rows("9,50.1,50,{c},52,49,{ms},4", "v,vw,o,c,h,l,t,n")),
    "nse-bhavcopy": (
        "a.csv",
        "OAK",
        rows(
            "OAK, N2, {d:%d-%b-%Y}, 1001.5\nOAK, EQ, {d:%d-%b-%Y}, {c}",
            "SYMBOL, SERIES, DATE1, CLOSE_PRICE",
        ),
    ),
    "nse-udiff": (
        "a.csv",
        "OAK",
        rows("{d},NSE,STK,OAK,EQ,{c},1.5,9\n{d},NSE,STK,OAK,BL,7.5,1,9", UDIFF),
    ),
    "bse-udiff": (
        "a.csv",
        "OAK",
        rows("{d},BSE,STK,OAK,A,{c},1.5,9\n{d},BSE,STF,OAK,,7.5,1,9", UDIFF),
    ),
}


@pytest.mark.parametrize("forced", [False, True])
@pytest.mark.parametrize("layout", PRICES)
def test_a_vendors_prices(saved, layout, forced):
    name, asset, text = PRICES[layout]
    found = relval.inspect(saved(text, name), layout=layout if forced else None)
    assert found.summary()["layout"] == layout
    assert found.table.to_dict(as_series=False) == {"date": DAYS, asset: CLOSES}


def test_a_file_for_each_day_is_dated_by_its_name(saved, tmp_path):
    for day, close in zip(DAYS, CLOSES, strict=True):
        text = f"SC_CODE,SC_NAME,SC_TYPE,CLOSE\n500010,OAK ,Q,{close}\n950010,OAK 9% ,D,99.5\n"
        saved(text, f"days/EQ{day:%d%m%y}.CSV")
    assert relval.inspect(tmp_path / "days").table.rows() == list(zip(DAYS, CLOSES, strict=True))
    with pytest.raises(DataError, match=r"no column for the date.*vendor's name"):
        relval.inspect(saved(text))


CHAIN = [(45, 5.6, 0.4), (50, 2.1, 1.9), (55, 0.5, 5.3)]


def chain(form, header):
    """One line for each strike {k}, with the call's {c} and the put's {p} prices."""
    return "\n".join([header, *(form.format(k=k, c=c, p=p) for k, c, p in CHAIN)]) + "\n"


def in_coins(form, header):
    lines = (form.format(k=k, t=t, x=x / 50) for k, c, p in CHAIN for t, x in (("C", c), ("P", p)))
    return "\n".join([header, *lines]) + "\n"


QUOTES = {
    "optionmetrics": chain(
        "7,20230615,20230721,C,{k}000,{c},{c},0\n7,20230615,20230721,P,{k}000,{p},{p},0\n"
        "7,20230615,20230721,P,{k}000,9.5,9.6,1",
        "secid,date,exdate,cp_flag,strike_price,best_bid,best_offer,ss_flag",
    ),
    "cboe": chain(
        "Fri Jul 21 2023,OAK230721C000{k}000,0,{c},{c},{k}.00,OAK230721P000{k}000,0,{p},{p}",
        '\nOak Inc,Last: 50.00,Change: 1\n"Date: June 15, 2023 at 4:15 PM EDT",Bid: 49.9\n'
        "Expiration Date,Calls,Last Sale,Bid,Ask,Strike,Puts,Last Sale,Bid,Ask",
    ),
    "cboe-2010": chain(
        "23 Jul {k}.00 (OAK2321G{k}),{c},7,23 Jul {k}.00 (OAK2321S{k}),{p},7,",
        "OAK (OAK INC),50.00,+1.00,\nJun 15 2023 @ 14:03 ET,\n"
        "Calls,Last Sale,Open Int,Puts,Last Sale,Open Int,",
    ),
    "nse-chain": chain(
        ",3,{c},{k}.00,{p},3,", "CALLS,,PUTS\n,CHNG IN OI,LTP,STRIKE,LTP,CHNG IN OI,"
    ),
    "udiff-options": chain(
        "2023-06-15,STO,OAK,2023-07-21,{k},CE,{c},50\n2023-06-15,STO,OAK,2023-07-21,{k},PE,{p},50\n"
        "2023-06-15,STF,OAK,2023-07-21,,,50.2,50",
        "TradDt,FinInstrmTp,TckrSymb,XpryDt,StrkPric,OptnTp,ClsPric,UndrlygPric",
    ),
    "thetadata": chain(
        "OAK,20230721,{k}000,C,1,{c},{c},20230615\nOAK,20230721,{k}000,P,1,{p},{p},20230615",
        "root,expiration,strike,right,ms_of_day,bid,ask,date",
    ),
    "wind-tquote": chain(
        "1{k}.SH,{c},{k},2{k}.SH,{p}",
        "认购,,行权价,认沽,\n代码,最新价,,代码,最新价\n2023年07月(到期日2023-07-21),,,,",
    ),
    "deribit": in_coins(
        "1686830400000,OAK-21JUL23-{k}-{t},{x},50.4,50",
        "timestamp,instrument_name,mark_price,underlying_price,index_price",
    ),
    "deribit-tardis": in_coins(
        "deribit,1686830400000000,OAK-21JUL23-{k}-{t},{x},50",
        "exchange,timestamp,symbol,mark_price,underlying_price",
    ),
    "deribit-usdc": chain(
        "1686830400000,OAK_USDC-21JUL23-{k}-C,{c},50\n1686830400000,OAK_USDC-21JUL23-{k}-P,{p},50",
        "timestamp,instrument_name,mark_price,index_price",
    ),
}
EXPECTED = [
    (DAYS[0], dt.date(2023, 7, 21), kind, row[0], pytest.approx(row[place]))
    for kind, place in (("call", 1), ("put", 2))
    for row in CHAIN
]


def quotes_in(source, **options):
    found = relval.inspect(source, kind="options", rate=0.03, **options)
    assert found.table.select("date", "expiry", "type", "strike", "price").rows() == EXPECTED
    return found


@pytest.mark.parametrize("layout", QUOTES)
def test_a_vendors_quotes(saved, layout):
    undated = {"date": DAYS[0]} if layout in ("nse-chain", "wind-tquote") else {}
    found = quotes_in(saved(QUOTES[layout], "option-chain-ED-OAK-21-Jul-2023.csv"), **undated)
    assert found.summary()["layout"] == layout
    if layout.startswith(("cboe", "deribit")):
        assert set(found.table["spot"]) == {50}


def test_every_layout_is_tested_and_in_the_docs(pytestconfig):
    assert {*PRICES, *QUOTES, "bse-bhavcopy"} == set(known_layouts())
    page = (pytestconfig.rootpath / "docs" / "files.md").read_text("utf-8")
    assert all(f"`{name}`" in page for name in known_layouts())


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


def test_a_chain_with_no_expiry_takes_one(saved):
    path = saved(QUOTES["nse-chain"])
    with pytest.raises(DataError, match=r"--date.*--expiry"):
        quotes_in(path)
    quotes_in(path, date=DAYS[0], expiry="2023-07-21")


def test_calls_beside_puts_survive_pandas_renaming_them(saved):
    path = saved(
        chain("2023-06-15,2023-07-21,{c},{c},{k},{p},{p}", "date,expiry,Bid,Ask,Strike,Bid,Ask")
    )
    quotes_in(pd.read_csv(path))
    quotes_in(pl.read_csv(path))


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


def test_crsps_conventions(saved):
    prices, provenance = read_prices(
        saved(
            "PERMNO,date,TICKER,PRC,RET,DLRET,CFACPR\n"
            "1,20230612,OLD,40,C,,2\n1,20230613,OLD,39,0.0,,2\n"  # a dividend
            "1,20230614,NEW,20,-99,,1\n1,20230615,NEW,-22,0.1,-0.5,1\n"  # a split; a midpoint
            "2,20230614,OLD,5,C,S,1\n2,20230615,OLD,6,0.2,-55,1\n"
        )
    )
    last = 40 * 40 / 39
    np.testing.assert_allclose(prices.closes.T, [[40, 40, last, np.nan], [np.nan, np.nan, 5, 6]])
    np.testing.assert_allclose(prices.delisting[-1], [1.1 * 0.5 - 1, np.nan])
    assert provenance.dropped == {"midpoints with no trade": 1}


def test_the_delistings_row_in_crsps_second_format(saved):
    prices, _ = read_prices(
        saved(
            "PERMNO,DlyCalDt,DlyDelFlg,DlyPrc,DlyPrcFlg,DlyRet\n1,2023-06-12,N,40,TR,\n"
            "1,2023-06-13,N,41,BA,0.025\n1,2023-06-14,N,42,TR,0.05\n1,2023-06-15,Y,0,DA,-0.3\n"
        )
    )
    np.testing.assert_allclose(prices.closes.ravel(), [40, np.nan, 40 * 1.025 * 1.05, np.nan])
    np.testing.assert_allclose(prices.delisting.ravel(), [np.nan] * 3 + [-0.3])


def test_a_run_on_crsp_earns_the_returns_that_it_states(tmp_path):
    rng = np.random.default_rng(0)
    days, ends = pd.bdate_range("2015-01-01", periods=420), 400
    stated = rng.normal(0, 0.01, (len(days), 12)) + rng.normal(0, 0.01, (len(days), 1))
    quoted = 50 * (1 + stated).cumprod(axis=0)
    quoted[380:] *= 0.97  # a dividend
    table = pd.DataFrame(
        {
            "PERMNO": np.tile(np.arange(10001, 10013), len(days)),
            "date": days.repeat(12),
            "TICKER": np.where(np.arange(stated.size) < 12 * 390, "OLD", "NEW"),
            "PRC": quoted.ravel(),
            "RET": stated.ravel(),
        }
    )
    table = table[(table.PERMNO != 10001) | (table.date <= days[ends])]
    table["DLRET"] = np.where((table.PERMNO == 10001) & (table.date == days[ends]), -0.4, np.nan)
    table.to_csv(tmp_path / "crsp.csv", index=False)

    class Hold:
        def fit(self, past, seed):
            return self

        def step(self, state, now):
            return {"10001": 0.2, "10002": 0.2}, state

    free = {"fee_bps": 0, "financing_rate": 0, "window": 250, "jobs": 1}
    run = relval.statarb.run(tmp_path / "crsp.csv", models=[Hold()], start=days[360].date(), **free)
    positions = run.tables["positions"].filter(model="Hold")
    held = positions.pivot("asset", index="date", values="shares").fill_null(0)
    returns = run.tables["returns"].filter(model="Hold")
    shares = returns.select("date").join(held, on="date", how="left", maintain_order="left")
    worth = quoted[0] * (1 + stated).cumprod(axis=0) / (1 + stated[0])
    worth[ends:, 0] = worth[ends, 0] * 0.6
    moves = np.diff(worth[-returns.height :, :2], axis=0)
    earned = (shares.select("10001", "10002").fill_null(0).to_numpy()[:-1] * moves).sum(axis=1)
    assert earned.min() < -0.05 * run.settings.capital
    np.testing.assert_allclose(returns["equity"].diff()[1:], earned, atol=1e-4)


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


def test_the_docs_own_layout_by_config_file_and_dict(cli, saved, tmp_path, pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "files.md").read_text("utf-8")
    config = saved(page.split("```toml\n")[1].split("```")[0], "feed.toml")
    for day, close in zip(DAYS, CLOSES, strict=True):
        saved(f"OAK,MAIN,{close * 100},900\nOAK,ODD,7.5,3\n", f"feed/eod_{day:%Y%m%d}.csv")
    for number, flag in enumerate(("--config", "--layout")):
        found = cli("inspect", "feed", flag, config, "--out", f"{number}.csv", "--json").json
        assert found["layout"] == "our-feed"
        assert pl.read_csv(f"{number}.csv")["OAK"].to_list() == CLOSES
    recorded = relval.FileOptions(layout=config).record()["layout"]
    assert relval.inspect(tmp_path / "feed", layout=json.loads(recorded)).table.height == 3


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("crps", "no layout 'crps'.*crsp"),
        ("cboe", "holds options"),
        ("absent.toml", "Can't read --layout"),
        ({"colums": {}}, "no key 'colums'.*columns"),
        ({"columns": {"clos": "x"}}, "no role 'clos'.*close"),
        ({"keep": {"board": "MAIN"}}, "keep must be"),
        ({"file_name": "(?<date"}, "not valid"),
        ({"like": "nothing"}, "no layout 'nothing'"),
    ],
)
def test_a_bad_layout_says_what_is_wrong(saved, layout, message):
    with pytest.raises(SettingsError, match=message):
        read_prices(saved(PRICES["crsp"][2]), layout=layout)


def test_a_forced_layout_that_does_not_fit_is_refused(saved):
    with pytest.raises(DataError, match="no column for closes in the layout crsp"):
        read_prices(saved(rows("{d},{c},7.5", "date,A,B")), layout="crsp")


FAULTS = {
    "bloomberg_date_dot1.csv": ({}, "BRCH LN Equity", {13: None, 14: 314}),
    "bloomberg_date_per_ticker.xlsx": ({}, "BRCH LN Equity", {13: None, 14: 314}),
    "tz": ({"timezone": "Europe/Berlin"}, "ALDR.DE", {11: 20.1}),
    "crsp_daily.csv": ({}, "90001", {13: None, 14: 20.7}),
    "crsp_ciz.csv": ({}, "90002", {13: 40.2 * 1.01**2}),
    "qlib_factor.csv": ({}, "SH699001", {15: 1.0398}),
    "mt5_daily.csv": ({}, "mt5_daily", {11: 20.1, 20: 21.3}),
    "bse": ({}, "900003", {11: 710.5, 12: 715}),
    "nse_bhavcopy_series.csv": ({}, "ALDER", {12: 204}),
    "unix_ms_then_us.csv": ({}, "unix_ms_then_us", {28: 20.1, 4: 21.3}),
    "ZEDUSDT-1d-noheader.csv": ({}, "ZEDUSDT", {28: 20.1}),
    "mt4_noheader.csv": ({}, "mt4_noheader", {11: 20.1}),
    "padded_quotes.csv": ({}, "ALDR", {11: 20.1}),
    "neg_adj.csv": ({"column": "price=Close"}, "neg_adj", {11: 20.1}),
}


@pytest.mark.parametrize("name", FAULTS)
def test_sample_files_of_prices(reference, name):
    options, asset, expected = FAULTS[name]
    table = relval.inspect(reference.parent / "faults" / name, **options).table
    closes = dict(zip(table["date"].dt.day(), table[asset], strict=True))
    found = np.array([[closes[day], expected[day]] for day in expected], float)
    np.testing.assert_allclose(*found.T, rtol=1e-5)


@pytest.mark.parametrize(
    "name",
    [
        "cboe_old_quotetable.csv", "cboe_new_quotetable.csv", "wind_tquote.xlsx", "deribit.csv",
        "option-chain-ED-ZEDIDX-19-Apr-2024.csv", "optionmetrics.csv",
    ],
)  # fmt: skip
def test_sample_files_of_quotes(reference, name):
    path = reference.parent / "faults" / name
    quotes = relval.inspect(path, kind="options", date="2024-03-15", rate=0.03).table
    first = quotes.select("expiry", "type", "strike", "price").row(0)
    assert first == (dt.date(2024, 4, 19), "call", 90, pytest.approx(10.79))
    assert quotes.height == (20 if "new" in name else 10)


@pytest.mark.parametrize("layout", ["crsp", "binance", "metatrader4", "nse-bhavcopy"])
def test_a_vendors_file_with_a_title_a_blank_line_and_a_footer(saved, layout):
    name, _, text = PRICES[layout]
    *first, last = text.splitlines()
    path = saved("\n".join(["Exported prices", "", *first, "  ", last, "Source: a vendor"]), name)
    assert relval.inspect(path).table.rows() == [*zip(DAYS, CLOSES, strict=True)]


def test_a_stated_return_is_a_number_or_a_letter(saved):
    with pytest.raises(DataError, match=r"row 2, column 'RET': '0\.01 or so' is not a number"):
        read_prices(saved(rows("1,{d},{c},0.01 or so", "PERMNO,date,PRC,RET")))


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"keep": {"Bord": ["MAIN"]}}, "no column 'Bord'.*Board"),
        ({"keep": {"Board": ["Main1"]}}, "no row whose Board is Main1"),
        ({"columns": {"date": "Day", "price": "Px", "volume": "Qtty"}}, "no column 'Qtty'.*Qty"),
    ],
)
def test_a_slip_in_a_users_layout_is_refused(saved, layout, message):
    with pytest.raises(DataError, match=message):
        read_prices(saved(rows("{d},MAIN,{c},7", "Day,Board,Px,Qty")), layout=layout)
