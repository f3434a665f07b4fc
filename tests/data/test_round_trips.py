"""Any valid table, written in any supported way, reads back equal; damage gives our own error."""

import contextlib
import csv
import datetime as dt
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import relval

NAMES = ["000001", "600519.SH", "NA", "T", "LOW", "BRK-B", "7203", "<script>", "A, Inc", "贵州茅台"]


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    assets = sorted(draw(st.sets(st.sampled_from(NAMES), min_size=1, max_size=4)))
    start = draw(st.dates(dt.date(1975, 1, 1), dt.date(2040, 1, 1))).replace(day=13)
    days = [
        start + dt.timedelta(int(n)) for n in rng.integers(1, 4, draw(st.integers(3, 90))).cumsum()
    ]
    walks = np.exp(
        rng.uniform(1, 9, len(assets)) + rng.normal(0, 0.02, (len(days), len(assets))).cumsum(0)
    )
    walks[2:-1][rng.random(walks[2:-1].shape) < 0.1] = np.nan
    return pl.DataFrame(
        {"date": days, **dict(zip(assets, walks.round(2).T, strict=True))}
    ).fill_nan(None)


@st.composite
def files(draw, table):
    form = draw(st.sampled_from(["text", "text", "text", "gzip", "zip", "parquet", "xlsx"]))
    if draw(st.booleans()):
        table = table.unpivot(index="date", variable_name="Ticker", value_name="Close")
    table = table.sample(fraction=1, shuffle=draw(st.booleans()), seed=0)
    buffer = io.BytesIO()
    if form == "parquet":
        table.write_parquet(buffer)
    elif form == "xlsx":
        with xlsxwriter.Workbook(buffer, {"default_date_format": "d mmm yy"}) as book:
            sheet = book.add_worksheet()
            for row, cells in enumerate([table.columns, *table.rows()], draw(st.integers(0, 2))):
                sheet.write_row(row, 0, cells)
    elif form == "zip":
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("inner.csv", draw(texts(table)))
    else:
        buffer.write((gzip.compress if form == "gzip" else bytes)(draw(texts(table))))
    return buffer.getvalue()


@st.composite
def texts(draw, table):
    def pick(*choices):
        return draw(st.sampled_from(choices))

    dates = pick("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%Y%m%d", "%b %d, %Y", "%Y-%m-%dT09:00:00Z")
    number = pick("{:.2f}", "{:,.2f}", "${:,.2f}", "{:.2f} €", "{:.8e}")
    marks, blank = str.maketrans(".,", pick(".,", ",.", ".'", ", ")), pick("", "-", "N/A", "NaN")

    def spelled(cell):
        if isinstance(cell, float):
            return number.format(cell).translate(marks)
        return blank if cell is None else cell if isinstance(cell, str) else cell.strftime(dates)

    text = io.StringIO()
    quoting, end = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL), pick("\n", "\r\n", "\r")
    writer = csv.writer(text, delimiter=pick(*",;\t|"), quoting=quoting, lineterminator=end)
    writer.writerows(pick([], [["Closing prices"], []]))
    writer.writerows([table.columns, *([*map(spelled, row)] for row in table.rows())])
    writer.writerows(pick([], [[], ["Source: an exchange"]]))
    return text.getvalue().encode(pick("utf-8", "utf-8-sig", "utf-16"))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "table"


@settings(max_examples=200)
@given(table=tables(), data=st.data())
def test_a_table_reads_back_equal(path, table, data):
    path.write_bytes(data.draw(files(table)))
    assert relval.inspect(path).table.equals(table)


@settings(max_examples=200)
@given(
    table=tables(), data=st.data(), kind=st.sampled_from(["prices"] * 4 + ["options", "auction"])
)
def test_damage_gives_a_table_or_our_own_error(path, table, data, kind):
    content = bytearray(data.draw(files(table)))
    for _ in range(data.draw(st.integers(1, 4))):
        start = len(content) * data.draw(st.integers(0, 1000)) // 1000  # archives vary in length
        content[start : start + data.draw(st.sampled_from([0, 1, 9, 10**6]))] = data.draw(
            st.binary(max_size=6)
        )
    path.write_bytes(content)
    with contextlib.suppress(relval.RelvalError):
        closes = relval.inspect(path, kind=kind).table.drop("date").to_numpy()
        assert not (closes <= 0).any() and not np.isinf(closes).any()


def by_field(wide):
    fields = {"Adj Close": wide, "Close": wide * 2, "High": wide * 2.1, "Volume": wide * 0 + 900}
    return pd.concat(fields, axis=1, names=["Price", "Ticker"])


def long(wide):
    return wide.rename_axis(columns="Ticker").stack().rename("Close").to_frame()


SHAPES = {
    "wide": lambda wide: wide,
    "field over ticker": by_field,
    "ticker over field": lambda wide: by_field(wide).swaplevel(axis=1).sort_index(axis=1),
    "long, indexed": long,
    "long": lambda wide: long(wide).reset_index(),
    "crsp": lambda wide: long(wide).reset_index().set_axis(["date", "PERMNO", "PRC"], axis=1),
}
WRITERS = {
    "pandas csv": lambda frame, path: frame.to_csv(path),
    "pandas excel": lambda frame, path: frame.to_excel(path, engine="xlsxwriter"),
    "pandas parquet": lambda frame, path: frame.to_parquet(path),
    "polars csv": lambda frame, path: pl.from_pandas(frame.reset_index()).write_csv(path),
    "polars excel": lambda frame, path: pl.from_pandas(frame.reset_index()).write_excel(path),
    "polars parquet": lambda frame, path: pl.from_pandas(frame.reset_index()).write_parquet(path),
}
ZONES = [None, "America/New_York", "Asia/Tokyo", dt.timezone(dt.timedelta(hours=5, minutes=30))]


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=6)
@given(table=tables(), zone=st.sampled_from(ZONES))
def test_a_frame_reads_the_same_once_saved(path, shape, writer, table, zone):
    wide = table.to_pandas().set_index("date").rename_axis("Date")
    fits_zone = "excel" not in writer and not (writer.startswith("polars") and zone == ZONES[-1])
    frame = SHAPES[shape](wide.tz_localize(zone if fits_zone else None))
    file = path.with_suffix(".xlsx" if "excel" in writer else ".data")
    WRITERS[writer](frame, file)
    assert relval.inspect(frame).table.equals(table)
    assert relval.inspect(file).table.equals(table)


@pytest.mark.parametrize("by", [["Ticker"], ["Date"], ["Ticker", "Date"]])
def test_parquet_in_partitions(tmp_path, by):
    days = pd.bdate_range("2024-01-29", periods=3, name="Date")
    frame = long(pd.DataFrame({"000001": [1.5, 1.6, 1.7], "A/B": 2.5}, days)).reset_index()
    frame.to_parquet(tmp_path / "parts", partition_cols=by)
    assert relval.inspect(tmp_path / "parts").table.equals(relval.inspect(frame).table)
