"""yfinance's own cookie, retry and parsing code runs here, on canned replies."""

import json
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

    def request(self, method, url, params=None, **_):
        if "/chart/" not in url:
            return self.reply(url, 200, "token" if "getcrumb" in url else "{}")
        self.charts += 1
        ticker = url.rsplit("/", 1)[1]
        if ticker == "NOPE":
            error = {"code": "Not Found", "description": "No data found, symbol may be delisted"}
            return self.reply(url, 404, json.dumps({"chart": {"result": None, "error": error}}))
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
        adjusted = [adjusted_close(ticker, day) for day in days]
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


def test_an_unknown_ticker_is_named_and_nothing_is_cached(server, qpg):
    result = qpg("train", "market.yaml", settings=["data.assets=[ZZZ, NOPE]"])
    assert result.refused("NOPE", "does not know")
    assert not cached_files()
    assert not server.waits


def test_a_partial_series_is_neither_cached_nor_trained_on(server, qpg):
    server.listed["ON"] = "2021-02-10"
    assert qpg("train", "market.yaml").refused("'ON'", "2021-02-10")
    assert not cached_files()
    assert not Path("runs").exists()
