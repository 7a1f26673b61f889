"""The `backtest` section."""

from pydantic import Field

from qpg_cli.datasets.settings import Day
from qpg_cli.settings import Count, Section


class BacktestConfig(Section):
    """`start` is the first day forecast, and `refit` counts the rows between fits."""

    start: Day | None = None
    refit: Count = Field(default=250, ge=1)
