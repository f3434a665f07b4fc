"""Price files as people save them. Every layout here holds the same six closes."""

import datetime as dt
import gzip
import re
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import relval
from relval.data import read_prices
from relval.errors import DataError
from relval.store import write_table

DAYS = [dt.date(2024, 1, 30), dt.date(2024, 1, 31), dt.date(2024, 2, 1)]
CLOSES = np.array([[1234.5, 10.25], [1240.0, np.nan], [1250.75, 10.5]])
WIDE = "date,000001,NA\n2024-01-30,1234.5,10.25\n2024-01-31,1240,\n2024-02-01,1250.75,10.5\n"
LONG = (
    "date,ticker,close\n2024-01-30,000001,1234.5\n2024-01-30,NA,10.25\n2024-01-31,000001,1240\n"
    "2024-02-01,000001,1250.75\n2024-02-01,NA,10.5\n"
)
BODY = WIDE.partition("\n")[2]


def check(source, **options):
    prices, provenance = read_prices(source, **options)
    assert prices.assets == ("000001", "NA")
    assert prices.times.tolist() == DAYS
    np.testing.assert_array_equal(prices.closes, CLOSES)
    return provenance


LAYOUTS = {
    "semicolons and decimal commas": WIDE.replace(",", ";").replace(".", ","),
    "thousands points": WIDE.replace(",", ";").replace(".", ",").replace(";12", ";1.2"),
    "thousands spaces": WIDE.replace(",", ";").replace(".", ",").replace(";12", ";1\u00a02"),
    "thousands commas": re.sub(r",1(2\d\d[.\d]*)", r',"1,\1"', WIDE),
    "currency signs": WIDE.replace(",12", ",$12").replace(",10.25", ",10.25 USD"),
    "spaces": "date   000001  NA\n" + BODY.replace(",\n", ",-\n").replace(",", "   "),
    "markdown": "|date|000001|NA|\n|--|--|--|\n" + re.sub("(.+)", r"|\1|", BODY.replace(",", "|")),
    "title and footer": f"Closes, daily\nExported,2024-03-01\n\n{WIDE}\nSource: 1, 2, 3, 4, 5\n",
    "total": WIDE + "Total,3725.25,20.75\n",
    "blank rows": WIDE.replace("\n", "\n\n,,\n  \n"),
    "newest first": "date,000001,NA\n" + "\n".join(BODY.splitlines()[::-1]),
    "dash": WIDE.replace(",\n", ",-\n"),
    "not available": WIDE.replace(",\n", ",N/A\n"),
    "zero": WIDE.replace(",\n", ",0\n"),
    "old Mac line ends": WIDE.replace("\n", "\r"),
    "units": "date,000001,NA\n,CNY,CAD\n" + BODY,
    "no name for the date": WIDE.replace("date", ""),
    "a column of row numbers": ",date,000001,NA\n" + re.sub("(?m)^2", "7,2", BODY),
    "a column of remarks": WIDE.replace("\n", ",fine\n").replace("NA,fine", "NA,remark"),
    "joined files": WIDE + WIDE,
    "Thai month names": WIDE.replace("2024-01-30", "30 ม.ค. 2567")
    .replace("2024-01-31", "31 มกราคม 2567")
    .replace("2024-02-01", "๑ ก.พ. 67"),
    "long": LONG,
    "long, numbered names": LONG.replace("close", "4. close"),
    "a counting id": "id,date,000001,NA\n"
    + "".join(f"{n},{row}\n" for n, row in enumerate(BODY.split())),
    "a count below": WIDE + "3\n",
    "long, loud header": LONG.replace("date,ticker,close", " Trade Date , SYMBOL ,Close (USD)"),
    "long, protected codes": LONG.replace("000001", '"=""000001"""'),
    "three header rows": "Price,Close,Close,Volume,Volume\nTicker,000001,NA,000001,NA\nDate,,,,\n"
    + BODY.replace("\n", ",5,6\n"),
    "tickers over fields": ",000001,,NA,\nDate,Close,Open,Close,Open\n"
    + re.sub(r"(?m),([\d.]*),([\d.]*)$", r",\1,7,\2,7", BODY),
    "fields in names": "date,000001.Close,NA.Close,NA.Volume\n" + BODY.replace("\n", ",6\n"),
    "dates across": "code,2024-01-30,2024-01-31,2024-02-01\n000001,1234.5,1240,1250.75\n"
    "NA,10.25,,10.5\n",
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_closes(saved, name):
    same = check(saved(LAYOUTS[name])).fingerprint == check(saved(WIDE, "a.csv")).fingerprint
    assert same == (not re.search("(?i)volume|open", LAYOUTS[name]))


@pytest.mark.parametrize(
    "spell",
    [
        "{0:%d/%m/%Y}", "{0.month}/{0.day}/{0:%y}", "{0:%d.%m.%Y}", "{0:%Y/%m/%d}", "{0:%Y%m%d}",
        "{0:%d-%b-%y}", '"{0:%A, %B %d, %Y}"', "{0:%d%b%Y}", "{0.year}年{0.month}月{0.day}日",
        "{0} 00:00:00-05:00", "{0}T23:30:00+08:00", "{0:%m/%d/%Y} 4:00:00 PM", "{0:%d/%m}/2567",
        "2567-{0:%m-%d}", "2567{0:%m%d}", "113/{0:%m/%d}", "{0:%y-%m-%d}", "{1}", "{1}.625", "{2}",
        "{2}000", "{0:%a %b %d} 16:00:00 EST 2024",
    ],
)  # fmt: skip
def test_dates_in_the_usual_spellings(saved, spell):
    text = WIDE
    for day in DAYS:
        serial, unix = (day - dt.date(1899, 12, 30)).days, (day - dt.date(1970, 1, 1)).days * 86400
        text = text.replace(str(day), spell.format(day, serial, unix))
    check(saved(text))


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("交易日期,股票代码,收盘价", "gbk"),
        ("日期,證券代號,收盤價", "big5"),
        ("วันที่,หลักทรัพย์,ราคาปิด", "cp874"),
        ("日期,代码,收盘", "utf-8-sig"),
        ("date,ticker,close", "utf-16"),
    ],
)
def test_languages_and_encodings(saved, header, encoding):
    check(saved(LONG.replace("date,ticker,close", header), encoding=encoding))


def test_archives_folders_and_globs(saved, tmp_path):
    check(saved(gzip.compress(LONG.encode()), "prices.csv.gz"))
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for asset, closes in zip(("000001", "NA"), CLOSES.T, strict=True):
            text = "Date,Close\n" + "".join(f"{d},{c}\n" for d, c in zip(DAYS, closes, strict=True))
            saved(text, f"my [files]/{asset}.CSV")
            archive.writestr(f"daily/{asset}.txt", text)
    saved("Date,Close\n", "my [files]/DELISTED.CSV")
    saved("About these files", "my [files]/README.txt")
    check(tmp_path / "all.zip")
    check(tmp_path / "my*" / "*.CSV")
    assert check(tmp_path / "my [files]").dropped == {"empty files": 1}


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Prices for 2024")
        sheet = book.add_worksheet("Closes")
        sheet.write(1, 1, "Daily closes")
        sheet.write_row(3, 1, ["Date", "000001", "NA"])
        for row, (day, (a, b)) in enumerate(zip(DAYS, CLOSES, strict=True), 4):
            sheet.write_row(row, 1, [day, a, "-" if np.isnan(b) else b])
        sheet.write(8, 1, "Source: a vendor")
    check(tmp_path / "a.xlsx")


def test_frames():
    wide = pd.DataFrame(CLOSES, pd.DatetimeIndex(DAYS, tz="Asia/Tokyo"), ["000001", "NA"])
    fields = pd.concat({"Close": wide * 2, "Adj Close": wide, "Volume": wide * 0 + 9}, axis=1)
    long = wide.rename_axis(index="date", columns="ticker").stack().rename("close")
    for frame in (wide, fields, fields.swaplevel(axis=1), long, long.reset_index()):
        check(frame)
    check(pl.from_pandas(wide.reset_index()).lazy())
    assert read_prices(wide.reset_index(drop=True))[0].times.tolist() == [0, 1, 2]


def test_tickers_that_are_also_column_names(saved):
    text = ",T,LOW,AAPL\n2024-01-30,17.1,210.5,188.5\n2024-01-31,17.6,212.5,184.5\n"
    assert read_prices(saved(text))[0].assets == ("AAPL", "LOW", "T")


@pytest.mark.parametrize(
    ("columns", "rows", "note"),
    [
        ("close,pre_close", ("10,10", "9,9"), "previous close"),
        ("close,adj_factor", ("10,1.8", "9,2"), "adjustment factor"),
        ("PRC,CFACPR", ("10,1", "9,0.9"), "adjustment factor"),
        ("close,Adj Close,pre_close", ("10,5,10", "9,5,8"), "adjusted close"),
    ],
)
def test_a_dividend_is_no_loss(saved, columns, rows, note):
    prices, provenance = read_prices(
        saved(f"date,{columns}\n{DAYS[0]},{rows[0]}\n{DAYS[1]},{rows[1]}")
    )
    assert prices.closes[1, 0] / prices.closes[0, 0] == pytest.approx(1)
    assert prices.unadjusted.ravel().tolist() == [10, 9]
    assert note in provenance.notes[0]


def test_zero_volume_is_no_trade_except_where_none_is_ever_reported(saved):
    rows = "".join(
        f"{day},{a},5.5,{v}\n"
        for a, vs in (("A", "909"), ("IX", "000"))
        for day, v in zip(DAYS, vs, strict=True)
    )
    prices, provenance = read_prices(saved("date,ticker,close,volume\n" + rows))
    assert np.isnan(prices.closes).tolist() == [[False, False], [True, False], [False, False]]
    assert provenance.dropped == {"closes with no volume": 1}


def test_a_split_across_a_gap_is_listed(saved):
    provenance = read_prices(saved(WIDE.replace("10.5", "5.125")))[1]
    assert provenance.facts["jumps"] == [{"asset": "NA", "date": "2024-02-01", "move": -0.5}]


REFUSALS = {
    r"row 3, column '000001': 'about 1240' is not a number": WIDE.replace("1240", "about 1240"),
    r"row 3, column '000001': '#DIV/0!' is not": WIDE.replace("1240", "#DIV/0!"),
    r"row 3, column '000001': the number is infinite": WIDE.replace("1240", "inf"),
    r"row 3, column '000001': -1240 is negative.*subtracting": WIDE.replace("1240", "-1240"),
    r"row 3, column 'date': '2024-01-32' is not a date": WIDE.replace("01-31", "01-32"),
    r"row 4, column 'date': '2024-02-0x' is not a date": WIDE.replace("02-01", "02-0x"),
    r"row 3, column 'date': the date is blank": WIDE.replace("2024-01-31", ""),
    r"row 2: it has more cells": WIDE.replace("1234.5", "1,234.5"),
    r"row 7, column 'close': a conflicting duplicate.*row 6": LONG + "2024-02-01,NA,10.6\n",
    r"row 5, column 'NA': a conflicting duplicate": WIDE + "2024-02-01,1250.75,11\n",
    r"row 2, column 'date'.*--date-order": "date,A\n01/02/2024,1.5\n02/02/2024,1.6\n",
    r"row 2, column 'A'.*--decimal": "date;A\n2024-01-30;1,234\n2024-01-31;1,236\n",
    r"row 3, column 'A'.*--decimal": "date;A\n2024-01-30;998\n2024-01-31;1.002\n",
    r"row 3, column 'A'.*look like returns": "t,A\n0,0.01\n1,-0.02\n2,0.003\n3,-0.01\n4,0.02\n",
    r"row 2, column 'A'.*not returns": "t,A\n0,1.5%\n1,0.2%\n",
    r"gross returns": "t,A\n" + "".join(f"{t},{1 + (-1) ** t / 100}\n" for t in range(40)),
    r"prices on one day": "date,A\n2024-01-30,1.5\n2024-01-31,\n",
    r"too little history": "date,A\n2024-01-30,1.5\n",
    r"no column for closes.*--column price": "Date,Open,High,Low,Fin\n2024-01-30,1.5,2,1,1.7\n",
    r"open, high, low and close.*--column price": "Datum,Auf,Hoch,Tief,Zu\n"
    + "".join(f"2024-01-{d},{100 + d % 2}.5,102.5,99.5,101.0\n" for d in range(10, 30)),
    r"no column for closes: .*'Vol.'": "Datum,Zuletzt,Hoch,Vol.\n16.01.2024,1.5,1.6,7\n",
    r"no header": BODY,
    r"a header and no rows": "date,A,B\n",
    r"is empty": "",
    r"web page": "<!DOCTYPE html><html><body>Too many requests</body></html>",
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals_name_the_file_the_place_and_the_cause(saved, message):
    with pytest.raises(DataError, match=f"^prices.csv.*{message}"):
        read_prices(saved(REFUSALS[message]))


def test_options_settle_what_the_file_cannot(saved):
    path = saved("Tag;Kurs;Rest\n01/02/2024;1,234;7\n02/02/2024;1,236;8\n")
    prices, _ = read_prices(path, date_order="dmy", decimal="comma", column={"price": "kurs"})
    assert prices.frame().rows() == [(DAYS[2], 1.234), (dt.date(2024, 2, 2), 1.236)]


def test_text_far_below_the_first_rows_is_found(saved):
    rows = "".join(f"{t},{'oops' if t == 900 else '-' if t == 800 else 1.5}\n" for t in range(999))
    with pytest.raises(DataError, match="row 902, column 'A': 'oops'"):
        read_prices(saved("t,A\n" + rows))


def test_files_that_disagree_are_refused(saved):
    with pytest.raises(DataError, match=r"b\.csv gives NA a close of 10\.6 on 2024-02-01"):
        read_prices([saved(LONG, "a.csv"), saved(LONG.replace("10.5", "10.6"), "b.csv")])


def test_limits_hold_before_the_memory_is_taken(saved, tmp_path):
    with pytest.raises(DataError, match="unpacks to more than 128 MB"):
        read_prices(saved(gzip.compress(bytes(2**24), 9) * 9, "swollen.csv.gz"))
    with (tmp_path / "sparse.csv").open("wb") as file:
        file.truncate(9 * 2**30)
    with pytest.raises(DataError, match="more than 8,192 MB"):
        read_prices(tmp_path / "sparse.csv")
    with pytest.raises(DataError, match="20,000 rows by 20,000 columns"):
        read_prices(pl.DataFrame({"t": range(20_000), "asset": range(20_000), "close": 1.5}))
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "date"), sheet.write("XFD1000000", 1)
    with pytest.raises(DataError, match="1,000,000 rows by 16,384 columns"):
        read_prices(tmp_path / "far.xlsx")


def test_a_formula_stays_text_in_a_csv_and_reads_back(tmp_path):
    wide = pl.DataFrame({"date": DAYS, "=1+1": 1.5, "<script>": 2.5})
    write_table(wide, tmp_path / "wide.csv")
    write_table(
        wide.unpivot(index="date", variable_name="asset", value_name="close"), tmp_path / "long.csv"
    )
    for name in ("wide.csv", "long.csv"):
        assert ",=" not in (tmp_path / name).read_text()
        assert relval.inspect(tmp_path / name).table.columns == ["date", "<script>", "=1+1"]


def test_the_command(cli, saved):
    found = cli("inspect", saved(LONG), "--kind", "prices", "--out", "clean.parquet", "--json").json
    assert (found["layout"], found["gaps"], found["names"]) == ("long", 1, ["000001", "NA"])
    check("clean.parquet")
    assert "2024-01-30 to 2024-02-01" in cli("inspect", "clean.parquet").out
    refused = cli("inspect", "absent.csv")
    assert (refused.status, refused.err) == (
        2,
        "Error: absent.csv doesn't exist. Check the path.\n",
    )


@pytest.mark.parametrize("order", [("t", "asset"), ("asset", "t"), ("close",)])
@pytest.mark.parametrize("holes", [0, 0.2])
def test_a_long_panel_in_any_order_and_its_jumps(order, holes):
    rng = np.random.default_rng(0)
    closes = np.exp(rng.standard_t(2, (600, 200)).cumsum(axis=0) / 100)
    closes[rng.random(closes.shape) < holes] = np.nan
    wide = pl.DataFrame(closes, [f"S{n:03}" for n in range(200)]).with_row_index("t")
    long = wide.unpivot(index="t", variable_name="asset", value_name="close").drop_nans()
    prices, provenance = read_prices(long.sort(order))
    np.testing.assert_array_equal(prices.closes, closes)
    moves = np.log(pd.DataFrame(closes).ffill()).diff().abs()
    assert provenance.facts["jump_count"] == (moves > np.log(1.45)).sum().sum() > 0


def test_a_stray_quote_swallows_no_rows(saved):
    text = LONG.replace("\n", ",x\n").replace("10.25,x", '10.25,"x')
    with pytest.raises(DataError, match="row 3: a quote is never closed"):
        read_prices(saved(text))
    with pytest.raises(DataError, match="cut short"):
        read_prices(saved(WIDE + '2024-02-02,1250,"'))


@pytest.mark.parametrize("ticker", ["", ",ticker"])
@pytest.mark.parametrize("odd", ["", "\n\nSource: a vendor", "\n2024-02-02,-,7"])
def test_a_folder_of_many_files_reads_as_each_does_alone(saved, tmp_path, ticker, odd):
    names = [f"{n:06}" for n in range(12)] + ["NA", "BRK.B", "1.0", "A B"]
    for number, name in enumerate(names):
        cell = f",T{number}" * bool(ticker)
        lines = [f"{day},{number + day.day}.5,{day.day}{cell}" for day in DAYS]
        text = "\r\n".join([f"Date,Close,Volume{ticker}", *lines])
        saved(text + (odd + cell) * (number == 5 and bool(odd)), f"all/{name}.csv")
    together, provenance = read_prices(tmp_path / "all")
    assert provenance.facts["files"] == len(together.assets) == len(names)
    for path in (tmp_path / "all").iterdir():
        alone = read_prices(path)[0]
        same = together.columns([together.assets.index(*alone.assets)]).rows(slice(3))
        np.testing.assert_array_equal(
            [same.closes, same.volume], [alone.closes[:3], alone.volume[:3]]
        )
    saved(text.replace("16.5", "oops"), "all/000003.csv")
    with pytest.raises(DataError, match=r"000003.csv, row 4, column 'Close'"):
        read_prices(tmp_path / "all")
