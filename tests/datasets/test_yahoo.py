"""yfinance's own cookie, retry and parsing code runs here, on canned replies."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests
from yfinance.data import YfData

from qpg_cli.datasets import yahoo

SETTINGS = "data: {assets: [ZZZ, BTC-USD, ON], start: 2021-01-04, end: 2021-03-01}"


def adjusted_close(ticker, day):
    return 50 + len(ticker) + ord(ticker[0]) / 10 + np.sin(day.day_of_year * ord(ticker[0]))


class CannedYahoo(requests.Session):
    """Each of `faults` spoils one request for prices: a status code, or an exception."""

    def __init__(self):
        super().__init__()
        self.adapters.clear()
        self.faults, self.charts, self.listed = [], 0, {}
        self.broken, self.edit = {}, lambda ticker, closes: closes

    def request(self, method, url, params=None, **_):
        if "/chart/" not in url:
            return self.reply(url, 200, "token" if "getcrumb" in url else "{}")
        self.charts += 1
        ticker = url.rsplit("/", 1)[1]
        if ticker == "NOPE":
            error = {"code": "Not Found", "description": "No data found, symbol may be delisted"}
            return self.reply(url, 404, json.dumps({"chart": {"result": None, "error": error}}))
        if status := self.broken.get(ticker) or self.broken.get((ticker, "period1" in params)):
            error = {"code": "Internal Server Error", "description": "Try later"}
            return self.reply(url, status, json.dumps({"chart": {"result": None, "error": error}}))
        if self.faults and "period1" in params:
            fault = self.faults.pop(0)
            if isinstance(fault, Exception):
                raise fault
            return self.reply(url, fault, "<html>Sorry</html>")
        return self.reply(url, 200, json.dumps(self.chart(ticker, params)))

    def chart(self, ticker, params):
        is_coin = ticker.endswith("-USD")
        zone = "UTC" if is_coin else "America/New_York"
        first = self.listed.get(ticker, "2020-12-01")
        days = pd.date_range(first, "2021-04-01", freq="D" if is_coin else "B", tz=zone)
        days += pd.Timedelta(hours=0 if is_coin else 9.5)
        low, high = params.get("period1", 0), params.get("period2", 2**40)
        days = [day for day in days if low <= day.timestamp() < high]
        adjusted = self.edit(ticker, [adjusted_close(ticker, day) for day in days])
        quote = dict.fromkeys(["open", "high", "low", "close", "volume"], [100] * len(days))
        result = {
            "meta": {"currency": "USD", "instrumentType": "EQUITY", "exchangeTimezoneName": zone},
            "timestamp": [int(day.timestamp()) for day in days],
            "indicators": {"quote": [quote], "adjclose": [{"adjclose": adjusted}]},
        }
        return {"chart": {"error": None, "result": [result]}}

    @staticmethod
    def reply(url, status, text):
        response = requests.Response()
        response.url, response.status_code, response._content = url, status, text.encode()
        return response


@pytest.fixture
def server(monkeypatch):
    session = CannedYahoo()
    YfData(session=session)
    YfData.cache_get.cache_clear()
    session.waits = []
    monkeypatch.setattr(yahoo.time, "sleep", session.waits.append)
    Path("market.yaml").write_text(SETTINGS)
    return session


def cached_files():
    return list(Path("cache/prices").glob("*"))


def test_adjusted_closes_in_the_users_order_on_one_calendar_to_the_last_day(server, qpg):
    assert qpg("fetch", "market.yaml", "--out", "out.csv").status == 0
    table = pd.read_csv("out.csv", index_col="Date", parse_dates=True)
    assert list(table) == ["ZZZ", "BTC-USD", "ON"]
    assert list(table.index) == list(pd.bdate_range("2021-01-04", "2021-03-01"))
    for ticker, closes in table.items():
        assert np.allclose(closes, [adjusted_close(ticker, day) for day in table.index], 1e-14)


def test_a_second_run_asks_for_nothing_and_trains_the_same(server, qpg):
    first = qpg("train", "market.yaml", "--json").json
    asked = server.charts
    YfData.cache_get.cache_clear()
    second = qpg("train", "market.yaml", "--json").json
    assert server.charts == asked
    assert second["data"]["sha256"] == first["data"]["sha256"]


def test_a_damaged_cache_is_downloaded_again(server, qpg):
    first = qpg("fetch", "market.yaml", "--json").json
    cached_files()[0].write_text("Date,Close\n2021-01-04,")
    assert qpg("fetch", "market.yaml", "--json").json == first


@pytest.mark.parametrize("fault", [429, 503, requests.ConnectionError()])
def test_a_passing_fault_is_retried_with_back_off(server, qpg, fault):
    server.faults = [fault] * (2 if isinstance(fault, Exception) else 4)
    assert qpg("fetch", "market.yaml", "--json").json["rows"] == 41
    assert server.waits == [1, 2]


@pytest.mark.parametrize(
    ("fault", "words"),
    [(429, "rate limit"), (503, "error page"), (requests.ConnectionError(), "No connection")],
)
def test_each_lasting_fault_has_its_message(server, qpg, fault, words):
    server.faults = [fault] * 50
    result = qpg("train", "market.yaml")
    assert result.status == 1
    assert words in result.stderr
    assert not cached_files()
    assert not Path("runs").exists()


def test_an_unknown_ticker_is_named(server, qpg):
    result = qpg("train", "market.yaml", settings=["data.assets=[ZZZ, NOPE]"])
    assert result.refused("NOPE", "does not know")
    assert not Path("runs").exists()
    assert not server.waits


def test_a_late_listing_is_its_tickers_own(server, qpg):
    server.listed["ON"] = "2021-02-10"
    spans = qpg("fetch", "market.yaml", "--json").json["spans"]
    assert (spans["ON"]["start"], spans["ZZZ"]["observations"]) == ("2021-02-10", 40)


@pytest.mark.parametrize("request_", ["ZZZ", ("ZZZ", True)])
@pytest.mark.parametrize("status", [500, 401])
def test_an_error_in_json_is_retried_and_is_no_misspelling(server, qpg, status, request_):
    server.broken[request_] = status
    result = qpg("fetch", "market.yaml")
    assert (result.status, server.waits) == (1, [1, 2, 4])
    assert "error page" in result.stderr


def test_every_refresh_asks_again(server, qpg):
    for factor in (1, 2, 3):
        server.edit = lambda _, closes, factor=factor: [factor * close for close in closes]
        qpg("fetch", "market.yaml", "--refresh", "--out", "out.csv")
        expected = factor * adjusted_close("ZZZ", pd.Timestamp("2021-01-04"))
        assert pd.read_csv("out.csv")["ZZZ"][0] == pytest.approx(expected)


def test_a_rate_limit_keeps_the_finished_tickers_and_trains_on_none(server, qpg):
    server.broken = {"ON": 429}
    assert qpg("train", "market.yaml").status == 1
    assert len(cached_files()) == 2 and not Path("runs").exists()
    server.broken = {"ZZZ": 429, "BTC-USD": 429}
    assert qpg("fetch", "market.yaml", "--json").json["assets"] == ["ZZZ", "BTC-USD", "ON"]


def test_downloads_are_checked_for_jumps_and_stale_prices(server, qpg):
    def edit(ticker, closes):
        if ticker == "ON":
            return closes[:25] + closes[24:25] * len(closes[25:])
        return [
            close * (100 if day == 9 else 1) * (4 if day < 30 else 1)
            for day, close in enumerate(closes)
        ]

    server.edit = edit
    flaws = qpg("fetch", "market.yaml", "--json").json["flaws"]
    found = {(flaw["kind"], flaw["asset"]) for flaw in flaws}
    assert found >= {("stale", "ON"), ("slip", "ZZZ"), ("kept_split", "ZZZ")}


@pytest.mark.parametrize("negative", [("01-01", "01-20"), ("02-15", "02-16")])
def test_the_advice_on_negative_closes_works(server, qpg, monkeypatch, negative):
    def close(ticker, day, positive=adjusted_close):
        is_negative = ticker == "ON" and negative[0] <= f"{day:%m-%d}" <= negative[1]
        return positive(ticker, day) - 100 * is_negative

    monkeypatch.setitem(globals(), "adjusted_close", close)
    result = qpg("fetch", "market.yaml")
    assert result.refused("'ON'", "negative")
    advice = re.search(r"Set (data\.\w+) to (\S+)", " ".join(result.stderr.split()))
    for setting in ("=".join(advice.groups()), "data.assets=[ZZZ, BTC-USD]"):
        assert qpg("fetch", "market.yaml", settings=[setting]).status == 0
