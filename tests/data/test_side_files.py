"""Holdings, sectors, benchmarks and rates, as people really have them."""

import pandas as pd
import polars as pl
import pytest

import relval
from relval import options, statarb
from relval.data import read_holdings, read_lookup, read_side_file
from relval.errors import DataError, SettingsError
from relval.settings import FileOptions, PredictSettings
from relval.simulation import stocks

ASSETS = ["000001.SZ", "AAA", "BBB", "BRK-B", "CASH"]
BROKERS = {
    "sides": "symbol,side,qty,cost\nAAA,long,100,19.5\nBBB,short,50,41\n",
    "signed sides": "Ticker,Long/Short,Shares\nAAA,L,100\nBBB,S,-50\n",
    "a blotter": "Symbol,Buy/Sell,Quantity\nAAA,BUY,150\nAAA,SELL,50\nBBB,Sell Short,50\n",
    "long and short columns": "Symbol,Long Qty,Short Qty\nAAA,100,\nBBB,10,60\n",
    "equal lots": "Symbol,Quantity\nAAA,50\nAAA,50\nBBB,(50)\n",
    "accounts": "Account,Symbol,Quantity\nX,AAA,40\nY,AAA,60\nY,BBB,50-\nTotal,AAA,100\n",
    "tax lots": "Symbol,Quantity,Acquired,Term\nAAA,70,2020-01-02,Long\n"
    "AAA,30,2024-01-02,Short\nBBB,-50,2024-01-02,Short\n",
    "a short sub-account": "Symbol,Quantity,Type\nCORE**,,Cash\nAAA,100,Margin\n"
    "BBB,50,Short\nPending Activity,,\n",
    "options beside shares": "Symbol,Sec Type,Position\nAAA,STK,100\nAAA,OPT,3\n"
    "BBB,STK,-50\nUSD,CASH,900\n",
    "a title, cash and a total": (
        '"Positions as of 03/15/2024"\n\n"Symbol","Description","Quantity","Price",\n'
        '"AAA","A INC","100","$20.10",\n"BBB","B INC","-50","$1,040.00",\n'
        '"Cash & Money Market","--","--","--",\n"Account Total","--","--","--",\n'
    ),
    "a statement": (
        "Account Type,Account #,Opening,Closing\nJoint,X1,1000,1100\n,,,\n"
        "Symbol/CUSIP,Description,Quantity,Price,Value\nX1,,,,\nStocks,,,,\n"
        "AAA,A INC,100,20.1,2010\nBBB,B INC,-50,40,-2000\nSubTotal of Stocks,,,,10\n"
    ),
    "labelled sections": (
        "Statement,Header,Field Name,Field Value\n"
        + "Statement,Data,Title,Activity\n" * 70
        + "Open Positions,Header,DataDiscriminator,Asset Category,Symbol,Quantity,Value\n"
        "Open Positions,Data,Summary,Stocks,AAA,100,2010\nOpen "
        "Positions,Data,Lot,Stocks,AAA,100,2010\nOpen "
        "Positions,Data,Summary,Stocks,BBB,-50,-2000\nOpen "
        "Positions,Total,,Stocks,,,10\nTrades,Header,DataDiscriminator,Asset "
        "Category,Symbol,Quantity,Price,Fee,Code\nTrades,Data,Order,Stocks,AAA,7,20,1,O\n"
    ),
    "Chinese": "证券代码,持仓方向,持仓数量\nAAA,多,100\nBBB,空,50\n合计,,150\n",
    "other spellings": "ticker,shares\naaa US Equity,100\nNYSE:BBB,-50\n",
}


def held(source, **given):
    settings = PredictSettings(**given)
    return read_side_file(
        "holdings", settings, lambda own: read_holdings(source, ASSETS, own, settings.account)
    )[0]


@pytest.mark.parametrize("name", BROKERS)
def test_holdings_as_brokers_export_them(saved, name):
    assert held(saved(BROKERS[name])) == {"AAA": 100, "BBB": -50}


@pytest.mark.parametrize(
    "source",
    [
        {"AAA": 100, "BBB": -50.0},
        {"asset": ["AAA", "BBB"], "shares": [100, -50]},
        pd.Series([60, 40, -50], ["AAA", "AAA", "BBB"]),
        pd.DataFrame({"shares": [100, -50]}, ["AAA", "BBB"]),
        pl.DataFrame({"Symbol": ["AAA", "BBB"], "Qty": [100, -50]}),
    ],
)
def test_holdings_from_python(source):
    assert held(PredictSettings(holdings=source).holdings) == {"AAA": 100, "BBB": -50}


def test_no_holdings_one_account_and_odd_names(saved):
    assert held({}) == held(saved("asset,shares\n")) == {}
    assert held(saved(BROKERS["accounts"]), account="Y") == {"AAA": 60, "BBB": -50}
    assert held(saved("asset,shares\n1,5\nBRK.B,2\nCASH,3\nZ,1\n")) == {
        "000001.SZ": 5,
        "BRK-B": 2,
        "CASH": 3,
        "Z": 1,
    }


@pytest.mark.parametrize(
    ("text", "mark", "shares"),
    [
        ("asset;shares\nAAA;1.200\n", "comma", 1200),
        ('asset,shares\nAAA,"1,200"\n', "point", 1200),
        ("asset;shares\nAAA;1.200\n", "point", 1.2),
    ],
)
def test_an_ambiguous_number_is_refused_until_an_option_settles_it(saved, text, mark, shares):
    with pytest.raises(DataError, match=r"row 2.*--file-option holdings\.decimal=point or"):
        held(saved(text))
    assert held(saved(text), decimal=mark) == {"AAA": shares}
    assert held(saved(text), decimal="point", file_option=f"holdings.decimal={mark}") == {
        "AAA": shares
    }


def test_a_side_file_that_settles_its_own_mark_keeps_it(saved):
    assert held(saved("asset,shares\nAAA,36.5\n"), decimal="comma") == {"AAA": 36.5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("asset,shares\nAAA,ten\n", "row 2.*'ten'"),
        ("asset,shares,x\nAAA,1,1\nBBB,,1\n", "row 3.*blank"),
        ("asset,shares\nAAA,1\n,2\n", "row 3.*no asset"),
        ("asset,side,shares\nAAA,long,-1\n", "row 2.*long"),
        ("asset,side,shares\nAAA,up,1\n", "neither long nor short"),
        ("asset,shares,book\nAAA,1,short\n", r"holdings\.side=book"),
        ("date,asset,shares\n2024-01-02,AAA,1\n2024-01-03,AAA,1\n", "several dates"),
        ("asset,shares,x\nAAA,1,2\nasset,x,shares\nBBB,3,4\n", "row 3.*other columns"),
        ("asset,count\nAAA,1\n", r"--file-option holdings\.shares=NAME"),
        ("Statement,Header,A,B\nTrades,Header,Symbol,Quantity\nTrades,Data,AAA,1\n", "no section"),
    ],
)
def test_doubtful_holdings_are_refused(saved, text, message):
    with pytest.raises(DataError, match=message):
        held(saved(text))


def test_a_side_files_own_options(saved):
    assert held(saved("asset,count\nAAA,1\n"), file_option={"holdings.shares": "count"}) == {
        "AAA": 1
    }
    with pytest.raises(SettingsError, match="--file-option takes"):
        PredictSettings(file_option="holding.decimal=comma")


def test_lists_and_sectors(saved):
    def read(source, value=None):
        return read_lookup(source, FileOptions(), key="asset", value=value)[0].rows()

    assert (
        read(saved("000001\nNA\nT\n"))
        == read(["000001", "NA", "T"])
        == [("000001",), ("NA",), ("T",)]
    )
    assert read(saved("Symbol\nNA\n")) == read({"NA": True, "T": False}) == [("NA",)]
    assert read(pd.Series({"A": "Oil"}), "sector") == [("A", "Oil")]
    with pytest.raises(DataError, match=r"row 3.*listed twice"):
        read(saved("asset,sector\nA,Oil\nA,Gas\n"), "sector")


def test_a_benchmark_and_rates_take_options(saved):
    prices = stocks.prices(days=200, assets=5)
    index = prices.select(pl.col("date").dt.strftime("%d/%m/%Y"), first=pl.nth(1), second=pl.nth(2))
    given = {
        "benchmark": saved(index.write_csv(), "index.csv"),
        "file_option": "benchmark.price=second",
    }
    result = statarb.run(prices, window=160, refit="month", models="pca/ou", **given)
    assert "index" in {row["against"] for row in result.details["daily"]}

    quotes, rates = (
        options.simulate(days=1).drop("rate"),
        saved("date;1M;3M\n05/01/2015;1,5;2,5\n", "r.csv"),
    )
    with pytest.raises(DataError, match=r"rate\.rate=NAME"):
        relval.inspect(quotes, kind="options", rate=rates)
    own = {"rate.rate": "3M", "rate.date-order": "dmy"}
    for given in ({"rate": rates, "file_option": own}, {"rate": {"2015-01-02": 0.025}}):
        assert set(relval.inspect(quotes, kind="options", **given).table["rate"]) == {0.025}
