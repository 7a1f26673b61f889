"""Everything that is measured about a model, and the same as JSON."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qpg_cli import progress
from qpg_cli.config.schema import Config
from qpg_cli.datasets.moments import Moments, estimate_moments
from qpg_cli.evaluation.comparison import ModelComparison, Score
from qpg_cli.evaluation.correlation import correlation_metrics
from qpg_cli.evaluation.fourier import has_characteristic
from qpg_cli.evaluation.marginal_comparison import (
    MarginalComparison,
    compare_marginals,
    marginal_rows,
    mean_distances,
)
from qpg_cli.evaluation.mmd import MmdComparison, MmdScore
from qpg_cli.evaluation.row_sets import RowSet
from qpg_cli.evaluation.statistics import JOINT_NAMES, Statistics
from qpg_cli.model import Model
from qpg_cli.optics.circuit import NoSampler


@dataclass(frozen=True, eq=False)
class Assessment:
    """`sets` starts with the training data. `fits` and `scores` go by each set's key.

    `fits` holds the paper's metrics. A model of a correlation matrix has nothing more.
    """

    model: Model
    sets: Sequence[RowSet]
    fits: dict[str, dict[str, Any]]
    scores: dict[str, Score]
    marginals: MarginalComparison | None = None
    comparison: ModelComparison | None = None
    mmds: dict[str, dict[str, MmdScore]] = field(default_factory=dict)

    @property
    def subject(self) -> RowSet:
        """What the top-level metrics are on: other data if it was given."""
        return self.sets[-1 if self.sets[-1].key == "on" else 0]

    def scored(self) -> list[tuple[RowSet, Score]]:
        return [(rows, self.scores[rows.key]) for rows in self.sets if rows.key in self.scores]

    def metrics(self) -> dict[str, Any]:
        """What `metrics.json` holds. A figure that does not exist is None."""
        metrics = self.fits[self.subject.key] | {
            "metrics_rows": self.subject.key,
            "squeezing_db": self.model.circuit.squeezing_db,
        }
        if score := self.scores.get(self.sets[-1].key):
            metrics |= _likelihood(score) | {"log_likelihood_rows": self.sets[-1].key}
        metrics["scores"] = {rows.key: self._set_record(rows) for rows in self.sets}
        if self.comparison:
            metrics |= _comparison_record(self.comparison)
        return metrics

    def _set_record(self, rows: RowSet) -> dict[str, Any]:
        fit = {key: value for key, value in self.fits[rows.key].items() if key != "marginals"}
        if not (score := self.scores.get(rows.key)):
            return rows.summary() | fit
        models = {
            name: {key: _plain(value) for key, value in values.items()}
            for name, values in score.by_model.items()
        }
        for name in models.keys() & score.intervals.keys():
            models[name]["circuit_lead_interval"] = _plain(score.intervals[name][:, 0])
        mmds = {
            name: {key: _plain(value) for key, value in found._asdict().items()}
            for name, found in self.mmds.get(rows.key, {}).items()
        }
        intervals = {name: bounds for name, bounds in score.intervals.items() if name not in models}
        return {
            **rows.summary(),
            **_likelihood(score),
            **fit,
            "models": models,
            "data": _statistics_record(score.figures, self.model.assets),
            "data_intervals": _statistics_record(intervals, self.model.assets),
            "bootstrap": score.bootstrap,
        } | ({"distribution_mmd": mmds} if mmds else {})


def assess(model: Model, sets: Sequence[RowSet], config: Config) -> Assessment:
    """Only the first set, the training data, enters anything that is fitted."""
    generated = model.circuit.correlation()
    fits = {
        rows.key: {}
        if rows.correlation is None
        else correlation_metrics(rows.correlation, generated)
        for rows in sets
    }
    training, target = sets[0].rows, sets[0].correlation
    if training is None or target is None:
        return Assessment(model, sets, fits, {})
    settings, shots, seed = config.evaluate, config.sample.shots, config.sample.seed
    compared, marginals = marginal_rows(model, training, settings.marginal_fraction), None
    with progress.task("Comparing the marginals"), suppress(NoSampler):
        marginals = compare_marginals(model, compared, shots, seed, settings.bins)
        fits["training"] |= marginals.metrics
    moments = Moments(model.mean, model.scale * model.raw_deviation, target)
    if config.circuit.memory:  # its own are one day's
        moments = estimate_moments(training, config.data.correlation == "shrunk")
    comparison, scores = ModelComparison.of(model, training, moments, config), {}
    for rows in progress.track(sets, "Scoring the models"):
        if rows.rows is None:
            continue
        scores[rows.key] = comparison.score(rows.rows, _before(model, sets, rows))
        if marginals and rows.key != "training":
            standard = comparison.scoring.standardised(rows.rows)
            fits[rows.key] |= mean_distances(standard, marginals.generated, settings.bins)
    mmds = _mmds(comparison, sets, scores) if has_characteristic(model.circuit) else {}
    return Assessment(model, sets, fits, scores, marginals, comparison, mmds)


def _before(model: Model, sets: Sequence[RowSet], scored: RowSet) -> Model:
    """The model that has followed the run's rows up to the first that is scored."""
    if scored.key != "on":
        return model.at_rest() if scored.key == "training" else model
    if not scored.is_series:
        return model.one_day()
    earlier = [
        own.rows[own.dates < scored.dates[0]]
        if own.dates is not None and scored.dates is not None
        else own.rows
        for own in sets
        if own.key != "on" and own.rows is not None
    ]
    return model.following(np.concatenate(earlier))


def _mmds(
    comparison: ModelComparison, sets: Sequence[RowSet], scores: dict[str, Score]
) -> dict[str, dict[str, MmdScore]]:
    rows = {each.key: each.rows for each in sets if each.rows is not None}
    with progress.task("Measuring the MMD"):
        mmd = MmdComparison.of(comparison, rows["training"])
        return {key: mmd.score(rows[key], key != "training", scores[key]) for key in scores}


def _likelihood(score: Score) -> dict[str, Any]:
    missing = {"no_exact_log_likelihood": score.no_exact_form} if score.no_exact_form else {}
    return {"log_likelihood": _plain(score.by_model["circuit"]["log_likelihood"])} | missing


def _comparison_record(comparison: ModelComparison) -> dict[str, Any]:
    assets, scoring = comparison.model.assets, comparison.scoring
    models = {
        name: {
            **_statistics_record(forecast.figures, assets),
            "standard_errors": _overall(forecast.errors),
            "shots": forecast.shots,
        }
        for name, forecast in comparison.risks.items()
    }
    student = comparison.baselines["student_t"]
    models["student_t"]["degrees"] = student.degrees
    models["student_t"]["fitted_by"] = "moments" if student.is_by_moments else "likelihood"
    for name, baseline in comparison.baselines.items():
        models[name]["shrinkage"] = baseline.shrinkage
    portfolio = {
        "weights": dict(zip(assets, scoring.weights.tolist(), strict=True)),
        "units": "simple returns" if scoring.are_log_returns else "values",
    }
    return {"portfolio": portfolio, "models": models}


def _overall(figures: Statistics) -> dict[str, Any]:
    def key(name: str) -> str:
        if name.startswith(("var_", "es_")):
            return f"portfolio_{name}"
        return name if name in JOINT_NAMES else f"{name}_mean"

    return {key(name): _plain(values[..., 0]) for name, values in figures.items()}


def _statistics_record(figures: Statistics, assets: Sequence[str]) -> dict[str, Any]:
    each = {name: values.T[1:] for name, values in figures.items() if name not in JOINT_NAMES}
    by_asset = {
        asset: {name: _plain(values[index]) for name, values in each.items()}
        for index, asset in enumerate(assets)
    }
    return _overall(figures) | {"assets": by_asset}


def _plain(value: Any) -> Any:
    """A number or an interval for JSON, or None unless all of it is finite."""
    return np.asarray(value).tolist() if all(map(math.isfinite, np.ravel(value))) else None
