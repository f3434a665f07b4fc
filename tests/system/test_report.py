"""The demo's reports, in headless Chromium with no network."""

import shutil

import pytest

import relval
from relval.api.studies import OTHER_WALKS, STUDIES
from relval.simulation import stocks


@pytest.fixture(scope="module")
def visit():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("no Chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def open_page(report):
            page, troubles = browser.new_page(offline=True), []
            page.on("pageerror", troubles.append)
            page.on("dialog", troubles.append)
            page.on(
                "request", lambda asked: asked.url.startswith("http") and troubles.append(asked)
            )
            page.goto(report.as_uri())
            page.wait_for_selector("body[data-drawn]", timeout=120_000)
            assert troubles == []
            return page

        yield open_page


@pytest.mark.parametrize("study", [*STUDIES, *OTHER_WALKS])
def test_the_demo_finds_its_planted_edge_and_says_so_on_the_first_screen(visit, study, tmp_path):
    result = relval.demo(study, out=tmp_path, jobs=1)[study]
    assert result.verdict.finding == "edge"
    page = visit(result.report)
    verdict = page.get_by_text(result.verdict.text).first.bounding_box()
    assert verdict["y"] + verdict["height"] < page.viewport_size["height"]
    assert page.locator(".js-plotly-plot").count() == len(result.figures) > 2
    assert result.report.stat().st_size < 15e6


def test_names_stay_text(visit, tmp_path):
    names = [
        "</script><script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "<b>B</b>",
        "=1+1",
    ]
    prices = stocks.prices(days=400, assets=4, groups=1, pairs=2)
    prices.columns = ["date", *names]
    page = visit(relval.pairs.run(prices, window=200, out=tmp_path / "run", models="zscore").report)
    assert page.locator("img").count() == 0
    assert set(names) <= set(page.locator("td").all_text_contents())
    assert set(names) <= set(page.locator("svg text").all_text_contents())
