"""The page and the tables of a forecast."""

from dataclasses import dataclass

import numpy as np

from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.reporting.content import Cell, Section, Table, loss_text
from qpg_cli.risk.forecast import Forecast
from qpg_cli.risk.portfolio import are_shares, weights_text

_LEVELS = {"95": "95%", "975": "97.5%", "99": "99%"}


@dataclass(frozen=True, eq=False)
class ForecastReport:
    """`history` holds the rows up to `as_of`. `stress` has the tables of any conditions."""

    description: str
    model: Model
    forecast: Forecast
    history: Floats
    as_of: str | None
    stress: tuple[Table, ...] = ()

    def title(self, name: str) -> str:
        return f"{name}: {self._subject}"

    @property
    def _subject(self) -> str:
        horizon = self.forecast.horizon
        rows = "row" if horizon == 1 else f"{horizon:,} rows"
        if self.model.memory is None:
            return f"long-run average risk over {'one row' if horizon == 1 else rows}"
        return f"risk over the {rows} after {self.as_of or 'the last'}"

    def terminal_tables(self) -> list[Table]:
        return [self._risk_table(), self._comparison_table(), self._asset_table(), *self.stress]

    def sections(self) -> list[Section]:
        from qpg_cli.reporting import forecast_figures  # late: Matplotlib

        forecast, are_returns = self.forecast, self.model.is_of_returns
        fan = forecast_figures.fan_chart(forecast, self.history, are_returns)
        pictures = [forecast_figures.volatilities(forecast, are_returns)]
        if len(forecast.assets) > 1:
            pictures.append(forecast_figures.correlations(forecast))
        tables = [self._risk_table(), self._comparison_table()]
        return [
            Section("Risk", [f"The run: {self.description}."], tables, [fan]),
            *[Section("The first day's conditions", tables=self.stress)] * bool(self.stress),
            Section("The assets", tables=[self._asset_table()], pictures=pictures),
        ]

    def _amount(self, value: float) -> str:
        return loss_text(value, self.model.is_of_returns and are_shares(self.forecast.weights))

    def _risk_table(self) -> Table:
        forecast, figures = self.forecast, self.forecast.figures()
        rows = [
            [name, *(self._amount(figures[f"{measure}_{level}"]) for measure in ("var", "es"))]
            for level, name in _LEVELS.items()
        ]
        caption = (
            f"Losses of a portfolio with {weights_text(forecast.assets, forecast.weights)}, "
            f"bought and held, from {len(forecast.scenarios):,} scenarios."
        )
        title = self._subject.capitalize() + ", under the conditions" * bool(self.stress)
        return Table(title, ("Level", "VaR", "ES"), rows, caption)

    def _comparison_table(self) -> Table:
        forecast, weights = self.forecast, self.forecast.weights
        covariances = (forecast.covariance, forecast.long_run_covariance)
        volatilities = (
            self._amount(float(weights @ each @ weights) ** 0.5) for each in covariances
        )
        rows: list[list[Cell]] = [["Portfolio's volatility", *volatilities]]
        if len(weights) > 1:
            pairs = np.triu_indices(len(weights), 1)
            matrices = (forecast.correlation, forecast.long_run_correlation)
            rows.append(["Mean correlation", *(f"{each[pairs].mean():.2f}" for each in matrices)])
        caption = "Volatility is one row's standard deviation, without any conditions."
        return Table("Now and in the long run", ("", "Next row", "Long run"), rows, caption)

    def _asset_table(self) -> Table:
        forecast = self.forecast
        parts = np.array(list(forecast.es_contributions.values()))
        volatilities = np.column_stack([forecast.volatility, forecast.long_run_volatility])
        rows = [
            [
                forecast.assets[index],
                float(forecast.weights[index]),
                self._amount(parts[index]),
                f"{parts[index] / forecast.es_975:.1%}" if forecast.es_975 > 0 else None,
                *(loss_text(each, self.model.is_of_returns) for each in volatilities[index]),
            ]
            for index in np.argsort(-parts, kind="stable")
        ]
        columns = ("Asset", "Weight", "Part of ES", "Share", "Volatility", "Long run")
        return Table("Each asset", columns, rows, "The parts sum to the 97.5% ES.")
