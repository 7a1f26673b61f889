"""A portfolio's risk over the next rows, from paths that feed their own outcomes back.

The portfolio is bought on the last day and held, so its loss is −Σ wᵢ·(exp(Σ log returns) − 1).
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qpg_cli import progress
from qpg_cli.errors import InputError
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import correlation_of
from qpg_cli.risk.shortfall import LEVELS, outcomes, tail_risk, tail_sizes

MOST_HORIZON = 10_000
FEWEST_SHOTS = 100  # one beyond the 99% VaR
FAN_QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
_FAN_STEPS, _FAN_PATHS = 60, 200_000
_MOST_KEPT_VALUES, _MOST_DRAWN_VALUES = 10**8, 2 * 10**10
# By default: enough that sampling moves a 99% VaR by about 1%, where that takes under a second.
_AMPLE_SHOTS, _USUAL_SHOTS, _QUICK_VALUES = 100_000, 10_000, 4 * 10**6


@dataclass(frozen=True, eq=False)
class Forecast:
    """Losses are positive, in simple returns. `es_contributions` sum to `es_975`.

    `scenarios` (shots, N) are summed over the horizon, in data units. Volatilities and correlations
    are of the next row. `fan` has the portfolio's gain at `FAN_QUANTILES` on each of `fan_steps`.
    """

    assets: tuple[str, ...]
    weights: Floats
    as_of: str | None
    horizon: int
    var_95: float
    var_975: float
    var_99: float
    es_95: float
    es_975: float
    es_99: float
    es_contributions: dict[str, float]
    scenarios: Floats
    covariance: Floats
    long_run_covariance: Floats
    fan_steps: np.ndarray
    fan: Floats

    @property
    def volatility(self) -> Floats:
        return np.sqrt(self.covariance.diagonal())

    @property
    def long_run_volatility(self) -> Floats:
        return np.sqrt(self.long_run_covariance.diagonal())

    @property
    def correlation(self) -> Floats:
        return correlation_of(self.covariance)

    @property
    def long_run_correlation(self) -> Floats:
        return correlation_of(self.long_run_covariance)

    def figures(self) -> dict[str, float]:
        names = (f"{measure}_{level}" for measure in ("var", "es") for level in (95, 975, 99))
        return {name: getattr(self, name) for name in names}


def default_shots(assets: int, horizon: int, has_conditions: bool) -> int:
    quick = 0 if has_conditions else _QUICK_VALUES // (assets * horizon)
    usual = min(_USUAL_SHOTS, _MOST_DRAWN_VALUES // (assets * horizon))
    return int(np.clip(quick, usual, _AMPLE_SHOTS))


def check_horizon(horizon: int) -> None:
    if not isinstance(horizon, int | np.integer) or not 1 <= horizon <= MOST_HORIZON:
        raise InputError(
            f"The horizon must be a whole number of rows from 1 to {MOST_HORIZON:,}; "
            f"got {horizon!r}."
        )


def check_size(assets: int, horizon: int, shots: int) -> None:
    check_horizon(horizon)
    most = min(_MOST_KEPT_VALUES // assets, _MOST_DRAWN_VALUES // (assets * horizon))
    if not FEWEST_SHOTS <= shots <= most:
        raise InputError(
            f"A forecast takes at least {FEWEST_SHOTS} shots, and at most {_MOST_KEPT_VALUES:.0e} "
            f"over the assets or {_MOST_DRAWN_VALUES:.0e} over assets × horizon; got {shots:,}. "
            "Change the shots."
        )


def forecast(
    model: Model,
    weights: Floats,
    horizon: int,
    shots: int,
    rng: np.random.Generator,
    first_day: Floats | None = None,
) -> Forecast:
    """From the model's last row. `first_day`, shape (shots, N), fixes each path's first row."""
    simulation = Simulation(model, weights, horizon, shots)
    deque(simulation.paths(rng, first_day), maxlen=0)
    return simulation.forecast()


class Simulation:
    """Keeps what a forecast needs of the paths, while they pass by a block at a time."""

    def __init__(self, model: Model, weights: Floats, horizon: int, shots: int) -> None:
        check_size(len(weights), horizon, shots)
        self._model, self._weights, self._horizon = model, weights, horizon
        self._steps = np.unique(np.linspace(1, horizon, _FAN_STEPS).round().astype(int))
        self._totals = np.empty((shots, len(weights)))
        self._gains: list[Floats] = []

    def paths(self, rng: np.random.Generator, first_day: Floats | None) -> Iterator[Floats]:
        """Blocks of shape (paths, horizon, N), in data units."""
        model, shots, done = self._model, len(self._totals), 0
        with progress.task("Walking the paths", shots) as advance:
            for block in model.path_blocks(shots, self._horizon, rng, first_day):
                summed = block.cumsum(axis=1)[:, self._steps - 1]
                self._totals[done : done + len(block)] = summed[:, -1]
                if done < _FAN_PATHS:
                    self._gains.append(outcomes(summed, model.is_of_returns) @ self._weights)
                done += len(block)
                yield block
                advance(len(block))

    def forecast(self) -> Forecast:
        """Once every path has passed."""
        model, memory = self._model, self._model.memory
        gains = outcomes(self._totals, model.is_of_returns) * self._weights
        total = gains.sum(axis=1)
        if not np.isfinite(total).all():
            raise InputError(f"Over {self._horizon:,} rows, prices overflow. Shorten the horizon.")
        size = tail_sizes(len(total))[LEVELS.index(0.975)]
        worst = np.argsort(total)[: int(np.ceil(size))]
        shares = np.clip(size - np.arange(len(worst)), 0, 1) / size
        contributions = (0.0 - shares @ gains[worst]).tolist()
        covariance = model.circuit.covariance() * np.outer(model.scale, model.scale)
        var_95, var_975, var_99, es_95, es_975, es_99 = np.concatenate(tail_risk(total)).tolist()
        return Forecast(
            model.assets,
            self._weights,
            memory.as_of if memory else None,
            self._horizon,
            *(var_95, var_975, var_99, es_95, es_975, es_99),
            dict(zip(model.assets, contributions, strict=True)),
            self._totals,
            covariance,
            memory.long_run_covariance if memory else covariance,
            self._steps,
            np.quantile(np.concatenate(self._gains), FAN_QUANTILES, axis=0),
        )


def in_units(model: Model, sums: Floats, days: int, units: str) -> Floats:
    """Rows in data units, each summed over `days`. Standard and raw units are the first day's."""
    unit = model.unit_map(units)
    if units in ("data", "simple"):
        return unit.finished(sums.copy())
    return (sums - days * model.shift) / model.scale * unit.gain + days * unit.offset
