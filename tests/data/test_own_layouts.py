"""A user's own layout."""

import json

import polars as pl
import pytest
from data.samples import CLOSES, DAYS, rows

import relval
from relval.data import read_prices
from relval.errors import DataError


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
        ({"keep": {"Bord": ["MAIN"]}}, "no column 'Bord'.*Board"),
        ({"keep": {"Board": ["Main1"]}}, "no row whose Board is Main1"),
        ({"columns": {"date": "Day", "price": "Px", "volume": "Qtty"}}, "no column 'Qtty'.*Qty"),
    ],
)
def test_a_slip_in_a_users_layout_is_refused(saved, layout, message):
    with pytest.raises(DataError, match=message):
        read_prices(saved(rows("{d},MAIN,{c},7", "Day,Board,Px,Qty")), layout=layout)
