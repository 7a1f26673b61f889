"""The circuit, a normal and a Student t, all fitted to the training rows and scored on any rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from qpg_cli.config.schema import Config
from qpg_cli.datasets.moments import Moments
from qpg_cli.evaluation import bootstrap
from qpg_cli.evaluation.model_risk import (
    ModelRisk,
    circuit_risk,
    elliptical_risk,
    plotted_columns,
)
from qpg_cli.evaluation.statistics import (
    LEVEL_NAMES,
    ScoringSetup,
    Statistics,
    observed_mean,
    sample_statistics,
    shape_statistics,
    variogram_score,
)
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import NoExactForm
from qpg_cli.risk.backtest.daily import daily_risk, portfolio_losses
from qpg_cli.risk.baselines import Elliptical, fit_normal, fit_student
from qpg_cli.risk.shortfall import tail_sizes

MODEL_NAMES = {"circuit": "circuit", "normal": "normal", "student_t": "Student t"}
_MOST_SHOWN = 7
_FEWEST_FOR_SHAPE = 4


@dataclass(frozen=True, eq=False)
class Score:
    """How one set of rows came out. NaN stands for a figure that the rows are too few to give.

    `by_model` holds each model's log-likelihood, variogram score and VaR breaches. Beside those of
    `figures`, `intervals` has the circuit's lead in log-likelihood, under each baseline's name.
    `log_densities` are the circuit's, row by row.
    """

    rows: int
    figures: Statistics
    intervals: Statistics
    bootstrap: dict[str, int] | None
    by_model: dict[str, dict[str, float]]
    no_exact_form: str | None
    plotted: Floats
    log_densities: Floats


@dataclass(frozen=True, eq=False)
class ModelComparison:
    """`shown` are the assets that plots show: from the heaviest tail to the lightest.

    Values have no portfolio to speak of, unless the user gives them weights. A circuit
    with memory is that of one `day`.
    """

    model: Model
    baselines: dict[str, Elliptical]
    scoring: ScoringSetup
    risks: dict[str, ModelRisk]
    shown: Sequence[int]
    seed: int
    has_portfolio: bool
    day: str | None

    @classmethod
    def of(
        cls, model: Model, training: Floats, moments: Moments, config: Config
    ) -> "ModelComparison":
        """The baselines get the circuit's `moments`, shrunk or not, so it has no head start."""
        weights, seed = config.evaluate.portfolio(model.assets), config.sample.seed
        scoring = ScoringSetup.of(training, model.is_of_returns, weights, moments)
        shapes = shape_statistics(training, np.full(len(training), 1 / len(training)))
        shown = spread_by_misfit(shapes["excess_kurtosis"][1:].tolist(), _MOST_SHOWN)
        baselines = {
            "normal": fit_normal(training, moments),
            "student_t": fit_student(training, moments, config.data.correlation == "shrunk"),
        }
        risks = {
            name: elliptical_risk(baseline, scoring, shown, seed)
            for name, baseline in baselines.items()
        }
        is_normal = _is_same(model, baselines["normal"])
        own = risks["normal"] if is_normal else circuit_risk(model, scoring, shown, seed)
        return cls(
            model,
            baselines,
            scoring,
            {"circuit": own} | risks,
            shown,
            seed,
            model.is_of_returns or config.evaluate.weights is not None,
            (model.day or "one day") if config.circuit.memory else None,
        )

    def score(self, rows: Floats, before: Model) -> Score:
        """With memory, the model `before` the first row follows the rows one by one."""
        densities = {name: model.log_density(rows) for name, model in self.baselines.items()}
        circuit, no_exact_form = _exact(before.log_density, rows)
        leads = {name: circuit - density for name, density in densities.items()}
        figures, method = sample_statistics(rows, self.scoring), None
        intervals: Statistics = {}
        if len(rows) >= bootstrap.FEWEST_ROWS:
            rng = np.random.default_rng([self.seed, 3])
            intervals, method = bootstrap.intervals(rows, self.scoring, leads, rng)
        for name in unmeasurable(len(rows)):
            figures[name] = np.full_like(figures[name], np.nan)
            intervals.pop(name, None)
        by_model = self._model_scores(rows, densities | {"circuit": circuit})
        if before.memory:
            by_model["circuit"] |= self._daily_breaches(before, rows)
        plotted = plotted_columns(rows, self.scoring, self.shown)
        return Score(
            len(rows), figures, intervals, method, by_model, no_exact_form, plotted, circuit
        )

    def _daily_breaches(self, before: Model, rows: Floats) -> dict[str, float]:
        weights = self.scoring.weights
        var = daily_risk(before, rows, weights, np.random.default_rng(self.seed)).var
        losses = portfolio_losses(rows, before.is_of_returns, weights)
        shares = observed_mean(np.sign(losses - var).clip(0).T).tolist()
        return {
            f"var_{name}_breaches": share for name, share in zip(LEVEL_NAMES, shares, strict=True)
        }

    def _model_scores(
        self, rows: Floats, densities: dict[str, Floats]
    ) -> dict[str, dict[str, float]]:
        losses, gaps = -self.scoring.portfolio(rows), self.scoring.gaps(rows)
        scores = {}
        for name, forecast in self.risks.items():
            scores[name] = {"log_likelihood": float(densities[name].mean())}
            if self.scoring.has_pairs:
                scores[name]["variogram_score"] = variogram_score(gaps, forecast.gaps)
            for level in LEVEL_NAMES:
                is_breach = np.sign(losses - forecast.figures[f"var_{level}"][0]).clip(0)
                scores[name][f"var_{level}_breaches"] = float(observed_mean(is_breach))
        return scores


def unmeasurable(rows: int) -> list[str]:
    """The figures that so few rows cannot give: a tail must hold at least one whole row."""
    levels = [name for name, size in zip(LEVEL_NAMES, tail_sizes(rows), strict=True) if size < 1]
    shapes = ["skewness", "excess_kurtosis"] if rows < _FEWEST_FOR_SHAPE else []
    return [f"{measure}_{level}" for measure in ("var", "es") for level in levels] + shapes


def spread_by_misfit(misfit: Sequence[float], most: int) -> list[int]:
    """All assets if they are few; otherwise some from the worst fitted to the best."""
    if len(misfit) <= most:
        return list(range(len(misfit)))
    return np.argsort(misfit)[np.linspace(len(misfit) - 1, 0, most).round().astype(int)].tolist()


def _is_same(model: Model, normal: Elliptical) -> bool:
    """A Gaussian circuit that fits exactly is the normal, and need not be measured again."""
    if not model.circuit.is_gaussian:
        return False
    factor = model.scale[:, None] * np.linalg.cholesky(model.circuit.covariance())
    gaps = np.column_stack([factor - normal.factor, model.mean - normal.location])
    return bool((np.abs(gaps) < 1e-9 * normal.widths[:, None]).all())


def _exact(log_density: Callable[[Floats], Floats], rows: Floats) -> tuple[Floats, str | None]:
    """The values; or NaN, and the reason that there are none."""
    try:
        return log_density(rows), None
    except NoExactForm as reason:
        return np.full(len(rows), np.nan), str(reason)
