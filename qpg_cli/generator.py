"""The scikit-learn estimator: tables in, tables out, and no files unless they are asked for."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted

from qpg_cli.config.loading import with_values
from qpg_cli.config.schema import Config
from qpg_cli.config.sweep import flattened
from qpg_cli.config.validation import validated
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.datasets.frames import dataset_from_frame
from qpg_cli.datasets.spacing import longest_period
from qpg_cli.errors import InputError
from qpg_cli.families.fitting import Fitted, fit_model
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.risk.conditions.precedents import History
from qpg_cli.risk.conditions.stress import Stress, stress_test
from qpg_cli.risk.conditions.summary import StressSummary
from qpg_cli.risk.forecast import Forecast, check_horizon, default_shots, forecast

_CONFIG_KEYS = {
    **{name: f"data.{name}" for name in ("kind", "correlation")},
    **{name: f"circuit.{name}" for name in ("ansatz", "memory", "layers")},
    **{name: f"circuit.{name}" for name in ("kappa", "transmission", "device")},
    "weights": "evaluate.weights",
}
_KNOWN_ROWS = 60  # enough to measure a usual move


@dataclass(eq=False, repr=False)
class PhotonicGenerator(DensityMixin, BaseEstimator):
    """A photonic circuit, fitted with the command line's checks and defaults.

    The parameters are the config's keys, and None is a key that is left out. `settings` holds any
    others, as in {"circuit.bounds.squeezing": [0, 1]}. Returns are simple returns, in and out.

    >>> returns = np.random.default_rng(0).normal(0, 0.01, (100, 2))
    >>> PhotonicGenerator(ansatz="pairs").fit(returns).sample(5).columns.tolist()
    ['X1', 'X2']
    """

    kind: str = "returns"
    ansatz: str | None = None
    memory: bool | None = None
    layers: Sequence[str] | None = None
    kappa: float | Sequence[float] | str | None = None
    transmission: float | Sequence[float] | None = None
    device: str | None = None
    correlation: str | None = None
    weights: Sequence[float] | Mapping[str, float] | None = None
    settings: Mapping[str, Any] | None = None
    random_state: int | np.random.Generator | np.random.RandomState | None = None

    def fit(self, X: Any, y: None = None) -> Self:
        """`X` is a DataFrame or an array, with a row a date and a column an asset."""
        config = self._config()
        self.dataset_ = dataset_from_frame(X, config.data)
        self.training_ = fit_model(config, self.dataset_)
        return self._with(self.training_, getattr(X, "columns", None))

    def sample(
        self, n_samples: int = 1, given: str | Sequence[str] = (), as_frame: bool = True
    ) -> pd.DataFrame | Floats:
        """Simple returns, or values. Every row meets the conditions `given`, as "AAPL<-0.05"."""
        check_is_fitted(self)
        if given:
            rows = self._stress(given, n_samples).rows
        else:
            rows = self.model_.sample(_checked(n_samples), self._rng(), self._units)
        return pd.DataFrame(rows, columns=self.columns_, copy=False) if as_frame else rows

    def stress_test(self, given: str | Sequence[str], n_samples: int = 10_000) -> StressSummary:
        """The conditions' probability, the portfolio's loss under them, and each asset's part.

        With a whole number for `random_state`, it describes the rows that `sample` gives.
        """
        check_is_fitted(self)
        return self._stress(given, n_samples).summary

    def forecast(
        self,
        horizon: int = 1,
        later: Any = None,
        given: str | Sequence[str] = (),
        n_samples: int | None = None,
    ) -> Forecast:
        """The portfolio's risk over the `horizon` rows after the fitted ones, or after `later`.

        The conditions `given` hold on the first row. Without memory, it is a long-run average.
        """
        check_is_fitted(self)
        check_horizon(horizon)
        model, rng = self._model_after(later), self._rng()
        weights = self._config().evaluate.portfolio(model.assets)
        shots = default_shots(len(weights), horizon, bool(given))
        shots = shots if n_samples is None else _checked(n_samples)
        first_day = None
        if given:
            first_day = stress_test(model, given, shots, rng, self._units, weights).data_rows
        return forecast(model, weights, horizon, shots, rng, first_day)

    def sample_paths(self, n_samples: int, horizon: int, later: Any = None) -> Floats:
        """Shape (n_samples, horizon, assets), in the units that `sample` gives."""
        check_is_fitted(self)
        check_horizon(horizon)
        model = self._model_after(later)
        paths = np.concatenate(list(model.path_blocks(_checked(n_samples), horizon, self._rng())))
        return model.unit_map(self._units).finished(paths)

    def score_samples(self, X: Any) -> Floats:
        """The log density of each row, in the units that `sample` gives.

        Prices are read as `fit` reads them, and have a score for each row of returns.
        With memory, it is the density given the rows before, in `X` and among the fitted ones.
        """
        check_is_fitted(self)
        rows = self._observations(X)
        log_densities = self._model_before(X).log_density(rows)
        # The model's density is of log returns, and d log(1 + r)/dr = 1/(1 + r).
        return log_densities - np.nansum(rows, axis=1) * self.model_.is_of_returns

    def score(self, X: Any, y: None = None) -> float:
        """The mean log density of a row."""
        return float(self.score_samples(X).mean())

    def save(self, runs_dir: str | Path = "runs", name: str | None = None) -> Path:
        """Write an ordinary run, which every command takes, and return its directory."""
        from qpg_cli.workflows.train import stored_run  # late: fitting needs no store

        check_is_fitted(self)
        return stored_run(self.training_, self.dataset_, Path(runs_dir), name).directory

    @classmethod
    def load(cls, run: str | Path, runs_dir: str | Path = "runs") -> Self:
        """Any RUN that a command takes. Its parameters are the run's, so it can be fitted again."""
        from qpg_cli.workflows.references import open_run

        opened = open_run(run, runs_dir)
        stated = opened.settings.model_dump(exclude_defaults=True, exclude={"data", "evaluate"})
        settings: dict[str, Any] = dict(flattened(stated)) | {
            "data.kind": opened.model.kind,
            "data.correlation": opened.config.data.correlation,
            "circuit.ansatz": opened.model.circuit.ansatz,
            "evaluate.weights": opened.settings.evaluate.weights,
        }
        named = {name: settings.pop(key) for name, key in _CONFIG_KEYS.items() if key in settings}
        generator = cls(**named, settings=settings, random_state=opened.settings.sample.seed)
        generator.dataset_, generator.training_ = opened.dataset, opened.fitted()
        return generator._with(generator.training_, pd.Index(opened.model.assets))

    def _stress(self, given: str | Sequence[str], n_samples: int) -> Stress:
        weights = self._config().evaluate.portfolio(self.model_.assets)
        history = History.of(self.dataset_, self.training_.config.data.holdout)
        shots, rng = _checked(n_samples), self._rng()
        return stress_test(self.model_, given, shots, rng, self._units, weights, history)

    def _model_before(self, X: Any) -> Model:
        """Rows with no dates follow all the fitted ones."""
        rows, dates = self.dataset_.observations, self.dataset_.observation_dates
        if self.model_.memory is None or rows is None:
            return self.model_
        if (index := _dates_of(X)) is not None and not index.is_monotonic_increasing:
            raise InputError("With memory, rows must run from old to new. Call sort_index() first.")
        if index is not None and dates is not None and len(index) > (self.kind == "prices"):
            rows = rows[dates < index[int(self.kind == "prices")].to_datetime64()]
        as_of = str(dates[len(rows) - 1]) if dates is not None and len(rows) else None
        return self.model_.following(rows, as_of)

    def _model_after(self, later: Any) -> Model:
        if later is None:
            return self._model_before(None)
        index, table, before = _dates_of(later), self._table(later), self._model_before(later)
        dates, last = self.dataset_.dates, self.dataset_.values[-1:]
        is_next = not np.array_equal(table[:1], last, equal_nan=True)
        if index is not None and dates is not None and len(index):
            is_next = index[0] > dates[-1]
            if before.memory and (index[0] - dates[-1]).total_seconds() > longest_period(dates):
                raise InputError(
                    f"The later rows start on {index[0]:%Y-%m-%d}, so rows are missing. Pass rows "
                    f"that reach back to {dates[-1]}, the last that was fitted."
                )
        as_of = None if index is None else index.max().isoformat().removesuffix("T00:00:00")
        if is_next and self.model_.kind == "prices":
            # The last fitted prices give the first new return, and tell a split from a usual move.
            known = self.dataset_.only(slice(-_KNOWN_ROWS, None))
            days = None if index is None or known.dates is None else np.r_[known.dates, index]
            read = self._read(np.r_[known.values, table], days).only(slice(known.rows - 1, None))
            return before.after(_returns_of(read), as_of)
        return before.after(self._observations(later), as_of)

    def _config(self) -> Config:
        stated = {key: getattr(self, name) for name, key in _CONFIG_KEYS.items()}
        if isinstance(self.random_state, int | np.integer):
            stated["sample.seed"] = int(self.random_state)
        values = [*stated.items(), *(self.settings or {}).items()]
        plain = [(key, _plain(value)) for key, value in values if value is not None]
        return validated(Config, with_values({"name": "generator"}, plain))

    def _with(self, fitted: Fitted, columns: pd.Index | None) -> Self:
        self.model_ = fitted.model
        assets = self.model_.assets
        # Labels that are not text, such as numbers, come back as they were given.
        labels = {} if columns is None else {str(label): label for label in columns}
        self.columns_ = pd.Index([labels.get(asset, asset) for asset in assets])
        self.n_features_in_ = len(assets)
        if columns is not None:
            self.feature_names_in_ = np.array(assets, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    @property
    def _units(self) -> str:
        return "simple" if self.model_.is_of_returns else "data"

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.random_state)

    def _table(self, X: Any) -> Floats:
        """In the model's order. A model of unnamed columns takes them by position."""
        rows = self.model_.in_order(X if hasattr(self, "feature_names_in_") else np.asarray(X))
        kind = self.model_.kind
        if (rows <= (least := {"prices": 0, "returns": -1}.get(kind, -np.inf))).any():
            raise InputError(
                f"This generator takes {kind}, which are above {least}; got {np.nanmin(rows):g}. "
                f"Pass {kind}, as it was fitted to."
            )
        return rows

    def _observations(self, X: Any) -> Floats:
        """In the model's units."""
        rows, kind = self._table(X), self.model_.kind
        if kind == "prices":
            return _returns_of(self._read(rows, _dates_of(X)))
        return np.log1p(rows) if kind == "returns" else rows

    def _read(self, table: Floats, dates: Any) -> Dataset:
        """As `fit` reads a table: on one calendar, with its splits and false prices settled."""
        assets = self.model_.assets
        whole = {"assets": assets, "start": None, "end": None, "column": None}
        settings = self._config().data.model_copy(update=whole)
        return dataset_from_frame(pd.DataFrame(table, dates, list(assets)), settings)


def _returns_of(prices: Dataset) -> Floats:
    assert prices.observations is not None
    return prices.observations


def _dates_of(X: Any) -> pd.DatetimeIndex | None:
    """Text counts too, as `read_csv` leaves it, or an overlap would be followed twice."""
    if isinstance(X, pd.DataFrame) and pd.api.types.is_numeric_dtype(X.index):
        labels = X.select_dtypes(exclude="number").columns
        X = X.set_index(labels[0]) if len(labels) else X
    if isinstance(X, pd.DataFrame | pd.Series) and not pd.api.types.is_numeric_dtype(X.index):
        with suppress(ValueError, TypeError):
            is_parsed = isinstance(X.index, pd.DatetimeIndex)
            index = X.index if is_parsed else X.index.astype(str)
            return pd.to_datetime(index, format="ISO8601").tz_localize(None)
    return None


def _checked(n_samples: int) -> int:
    if not isinstance(n_samples, int | np.integer) or n_samples < 1:
        raise InputError(f"n_samples must be a whole number of at least 1; got {n_samples!r}.")
    return int(n_samples)


def _plain(value: Any) -> Any:
    if isinstance(value, pd.Series | Mapping):
        return {str(key): item for key, item in value.items()}
    return value.tolist() if isinstance(value, np.ndarray) else value
