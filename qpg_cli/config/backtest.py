"""The `backtest` section."""

from datetime import date

from pydantic import Field

from qpg_cli.settings import Count, Section


class BacktestConfig(Section):
    """`start` is the first day forecast, and `refit` counts the rows between fits."""

    start: date | None = None
    refit: Count = Field(default=250, ge=1)
