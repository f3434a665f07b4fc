"""Option quotes and auction rows as people save them."""

import datetime as dt

import polars as pl
import pytest

import relval
from relval.data import read_auction, read_revealed
from relval.errors import DataError, RelvalError

CLEAN = """date,expiry,strike,type,price,spot,rate
2024-01-30,2024-03-15,95,C,7.5,100.5,0.03
2024-01-30,2024-03-15,105,C,1.5,100.5,0.03
2024-01-30,2024-03-15,95,P,1.25,100.5,0.03
2024-01-30,2024-03-15,105,P,5.75,100.5,0.03
"""
SYMBOLS = """contractSymbol,lastTradeDate,bid,ask,lastPrice
XY240315C00095000,2024-01-02,7.25,7.75,9
XY240315C00105000,2024-01-02,0,1.75,1.5
XY240315P00095000,2024-01-02,1,1.5,9
XY240315P00105000,2024-01-02,5.5,6,9
"""
CHINESE = (
    "交易日期,到期日,行权价,认购认沽,收盘价,标的收盘价,无风险利率" + CLEAN[CLEAN.index("\n") :]
)
GIVEN = {"date": "2024-01-30", "spot": 100.5, "rate": "3%"}


def quotes(path, **options):
    return relval.inspect(path, kind="options", **options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN.replace(",C,", ",Call,").replace(",P,", ",put,").replace("0.03", "3%"), {}),
        (CLEAN.replace(",C,", ",0,").replace(",P,", ",1,").replace("0.03", "3"), {}),
        (CLEAN.replace(",C,", ",1,").replace(",P,", ",0,"), {}),
        (CLEAN.replace("expiry", "DTE").replace("2024-03-15", "45"), {}),
        (CLEAN.replace("price", "Kurs"), {"column": "price=Kurs"}),
        (CHINESE.replace(",C,", ",认购,").replace(",P,", ",认沽,"), {}),
        (SYMBOLS, GIVEN),
        (CLEAN.replace("expiry", "maturity").replace("2024-03-15", "0.1233"), {}),
        (CLEAN + "2024-01-30,2024-03-15,0,XX,101,100.5,0.03\n", {}),
        ("Expiry,Last,Strike,Last\n3/15/24,7.5,95,1.25\n3/15/24,1.5,105,5.75\n", GIVEN),
        ("Expiry,Call Last,Strike,Put Last\n3/15/24,7.5,95,1.25\n3/15/24,1.5,105,5.75\n", GIVEN),
    ],
)
def test_every_layout_gives_the_same_quotes(saved, text, options):
    table = quotes(saved(text), **options).table.drop("contract", "bid", "ask")
    assert table.rows() == [
        (dt.date(2024, 1, 30), dt.date(2024, 3, 15), strike, kind, price, 100.5, 0.03, 0)
        for strike, kind, price in [
            (95, "call", 7.5),
            (105, "call", 1.5),
            (95, "put", 1.25),
            (105, "put", 5.75),
        ]
    ]


def test_spot_and_rate_from_files_use_nothing_later(saved):
    spot = saved("Date,Close,Adj Close\n2024-01-30,101.5,99\n2024-01-31,103,100.5\n", "spot.csv")
    rate = saved("DATE,DGS3MO\n2024-01-26,5.25\n2024-01-29,.\n2024-01-31,9\n", "rate.csv")
    table = quotes(saved(CLEAN), spot=spot, rate=rate).table
    assert table["spot", "rate"].unique().rows() == [(101.5, 0.0525)]


def test_a_spot_file_of_one_day(saved):
    spot = saved("date,close\n2024-01-30,101.5\n", "spot.csv")
    assert quotes(saved(CLEAN), spot=spot).table["spot"].unique().to_list() == [101.5]


def test_bad_quotes_are_counted(saved):
    bad = (
        "XY240119C00095000,,7,8,7\nXY240315C00110000,,1.5,1,1\nXY240315C00120000,,0,0,0\n"
        "XY240315C00095000,,7.25,7.75,9\nXY240315C00099000,,4,5,4\nXY240315C00099000,,5,6,5\n"
    )
    found = quotes(saved(SYMBOLS + bad), **GIVEN)
    assert found.table.height == 4
    assert found.provenance.dropped == {
        "expired quotes": 1,
        "crossed quotes": 1,
        "quotes with no positive price": 1,
        "duplicate quotes": 1,
        "conflicting duplicate quotes": 2,
    }


def test_two_contracts_at_one_strike_are_both_kept(saved):
    table = quotes(saved(CLEAN + "2024-01-30,2024-03-15,95,C,7.4,100.5,0.03\n")).table
    assert table["contract"].n_unique() == 5


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (SYMBOLS, {}, "--date.*--rate.*--spot"),
        (SYMBOLS.replace("P00", "C01"), GIVEN | {"spot": None}, "Add --spot"),
        (CLEAN.replace("0.03", "0.45"), {}, "row 2, column 'rate'.*--rate-unit"),
        (CLEAN, {"rate": 0.5}, "--rate-unit"),
        (
            SYMBOLS.replace("XY240315P", "AB240315P"),
            GIVEN,
            "several underlyings: AB, XY.*--underlying",
        ),
        (CLEAN.replace("1.25,100.5", "1.25,300"), {}, "several underlyings"),
        (CLEAN.replace("95,P", "95,X"), {}, "row 4, column 'type': 'X'"),
        (CLEAN.replace("spot", "x").replace("5,C", "5000,C").replace("5,P", "5000,P"), {}, "units"),
        (CLEAN, {"spot": 0.1}, "times the spot"),
    ],
)
def test_refusals_name_the_option(saved, text, options, message):
    with pytest.raises(RelvalError, match=message):
        quotes(saved(text), **options)


AUCTION = """Stock ID,date_id,seconds_in_bucket,imbalance_size,imbalance_buy_sell_flag,\
reference_price,matched_size,far_price,near_price,bid_price,bid_size,ask_price,ask_size,wap,row_id
1,7,10,10.5,-1,1.0001,20.5,,,0.9999,30,1.0002,40,1.0001,7_10_1
0,7,10,11.5,1,1.0001,20.5,,,0.9999,30,1.0002,40,1.0,7_10_0
"""


def test_auction_rows_are_sorted_and_checked(saved):
    first = AUCTION.splitlines()[1]
    rows, provenance = read_auction(saved(AUCTION + first))
    assert rows["stock_id", "imbalance_size"].rows() == [(0, 11.5), (1, 10.5)]
    assert provenance.dropped == {"duplicate rows": 1}
    assert read_auction(saved(AUCTION.replace(",7,", ",20240130,")))[1].first == 20240130
    for text, message in {
        AUCTION + first.replace("10.5", "9"): "row 4: a conflicting duplicate",
        AUCTION.replace("\n0,7", "\n0.5,7"): "row 3, column 'Stock ID': a whole number",
        AUCTION.replace("1.0,7", "-1.0,7"): "row 3, column 'wap': the value is negative",
        AUCTION.replace("wap", "mid"): "no column for wap.*--column wap=NAME",
    }.items():
        with pytest.raises(DataError, match=message):
            read_auction(saved(text))


def test_ticks_that_reveal_nothing_are_dropped(saved):
    header = "stock_id,date_id,seconds_in_bucket,revealed_target,revealed_date_id\n"
    assert read_revealed(saved(header + "3,8,0,-2.5,7\n,8,10,,\n")).rows() == [(3, 8, 0, 7, -2.5)]


@pytest.mark.parametrize(
    ("file", "asset", "day", "close"),
    [
        ("yfinance_multiheader_AAPL.csv", "AAPL", "2023-08-28", 178.44216918945312),
        ("tushare_pro_600036.csv", "600036.SH", "2010-01-04", 11.5445),
        ("netease_gbk_000300.csv", "000300", "2018-12-04", 3267.7095),
        ("investing_AAPL.csv", "investing_AAPL", "2021-10-25", 148.64),
        ("stooq_aapl_us_d.csv", "stooq_aapl_us_d", "2020-03-12", 60.9411),
    ],
)
def test_vendors_prices(reference, file, asset, day, close):
    table = relval.inspect(reference / "layouts" / "prices" / file).table
    assert table.row(0, named=True) == {"date": dt.date.fromisoformat(day), asset: close}


@pytest.mark.parametrize("file", ["eastmoney_qfq_negative_600019.csv", "tdx_gbk_SH#600000.txt"])
def test_vendors_prices_adjusted_by_subtraction(reference, file):
    with pytest.raises(DataError, match="subtracting"):
        relval.inspect(reference / "layouts" / "prices" / file)


def test_vendors_quotes(reference):
    folder = reference / "layouts" / "options"
    cboe = quotes(folder / "cboe_eod_vix.csv", rate="0.3%").table
    assert cboe["price", "bid", "ask", "spot"].row(0) == pytest.approx((4.6, 4.4, 4.8, 14.2))
    montreal = quotes(folder / "montreal_sxo.csv", rate=0.02).table
    assert montreal.select(
        (pl.col("contract").str.contains("C") == (pl.col("type") == "call")).all()
    ).item()
    yahoo = quotes(folder / "yfinance_calls_AAPL.csv", rate=0.04, spot=276, date="2025-11-25").table
    assert yahoo["expiry", "type"].unique().rows() == [(dt.date(2025, 12, 19), "call")]
    mixed = folder / "tushare_mixed_underlyings.csv"
    with pytest.raises(DataError, match="several underlyings"):
        quotes(mixed)
    assert quotes(mixed, underlying="上证50ETF").table["spot", "rate"].row(0) == (2.817, 0.01942)
    assert quotes(mixed, underlying="沪深300").table["spot"].count() == 0
