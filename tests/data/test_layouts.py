"""Vendors' layouts."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from data.samples import CHAIN, CLOSES, DAYS, chain, quotes_in, rows

import relval
from relval.data import read_prices
from relval.data.layouts.layout import known_layouts
from relval.errors import DataError, SettingsError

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


def test_calls_beside_puts_survive_pandas_renaming_them(saved):
    path = saved(
        chain("2023-06-15,2023-07-21,{c},{c},{k},{p},{p}", "date,expiry,Bid,Ask,Strike,Bid,Ask")
    )
    quotes_in(pd.read_csv(path))
    quotes_in(pl.read_csv(path))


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


def test_a_chain_with_no_expiry_takes_one(saved):
    path = saved(QUOTES["nse-chain"])
    with pytest.raises(DataError, match=r"--date.*--expiry"):
        quotes_in(path)
    quotes_in(path, date=DAYS[0], expiry="2023-07-21")
