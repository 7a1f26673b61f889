"""How each model's forecasts held over a whole backtest."""

from dataclasses import dataclass

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.risk.backtest.coverage import (
    Coverage,
    ShortfallTest,
    TrafficLight,
    coverage,
    shortfall_test,
    traffic_light,
)
from qpg_cli.risk.backtest.refits import COLUMNS, MODELS


@dataclass(frozen=True)
class ModelRecord:
    """`log_score` is the mean log density of the portfolio's loss."""

    var_99: Coverage
    var_975: Coverage
    es_975: ShortfallTest
    basel: TrafficLight
    log_score: float | None


@dataclass(frozen=True, eq=False)
class Backtest:
    """`table` has a row for each of `days`, which are dates or row numbers, and `COLUMNS`."""

    days: np.ndarray
    table: Floats

    def column(self, name: str) -> Floats:
        return self.table[:, COLUMNS.index(name)]

    def records(self) -> dict[str, ModelRecord]:
        return {model: self._record(model) for model in MODELS}

    def mean(self, name: str) -> float | None:
        values = self.column(name)[np.isfinite(self.column(name))]
        return float(values.mean()) if len(values) else None

    def _record(self, model: str) -> ModelRecord:
        losses, var_99 = self.column("loss"), self.column(f"{model}_var_99")
        var_975, es_975 = self.column(f"{model}_var_975"), self.column(f"{model}_es_975")
        return ModelRecord(
            coverage(losses, var_99, 0.99),
            coverage(losses, var_975, 0.975),
            shortfall_test(losses, var_975, es_975, 0.975),
            traffic_light(losses, var_99),
            self.mean(f"{model}_log_score"),
        )
