from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from qpg_cli.evaluation import bootstrap
from qpg_cli.evaluation.model_risk import elliptical_risk
from qpg_cli.evaluation.statistics import (
    ScoringSetup,
    sample_statistics,
    shape_statistics,
    variogram_score,
)
from qpg_cli.risk.baselines import Elliptical, fit_normal, fit_student
from qpg_cli.risk.shortfall import tail_risk
from tests.support.markets import factor_returns
from tests.support.portfolios import portfolio_risk

ROWS = factor_returns(400, 3, tail=4)
WEIGHTS = np.array([0.7, 0.5, -0.2])


def test_a_portfolio_adds_up_simple_returns():
    prices = np.exp(np.cumsum(np.vstack([np.zeros(3), ROWS]), axis=0))
    losses = np.sort(-(prices[1:] / prices[:-1] - 1) @ WEIGHTS)[::-1]
    risk = portfolio_risk(ROWS, True, WEIGHTS)
    assert np.allclose(risk.var, losses[[19, 9, 3]])
    assert np.allclose(risk.es, [losses[:count].mean() for count in (20, 10, 4)])


def test_figures_match_their_definitions():
    scoring = ScoringSetup.of(ROWS[:300], True, WEIGHTS)
    rows, pairs = ROWS[300:], list(combinations(range(3), 2))
    figures = sample_statistics(rows, scoring)
    assert np.allclose(figures["excess_kurtosis"][1:], stats.kurtosis(rows))
    assert np.allclose(figures["skewness"][1:], stats.skew(rows))
    under = rows < np.quantile(ROWS[:300], 0.05, axis=0)
    together = np.mean([under[:, i] & under[:, j] for i, j in pairs])
    assert together > 0
    assert figures["joint_lower_tail_5"] == pytest.approx(together)
    assert figures["crash_frequency"] == pytest.approx(np.mean(under.sum(axis=1) >= 2))

    drawn = factor_returns(1000, 3, seed=2)
    y, x = ((r - ROWS[:300].mean(0)) / ROWS[:300].std(0, ddof=1) for r in (rows, drawn))
    misses = [
        abs(y[:, i] - y[:, j]) ** 0.5 - np.mean(abs(x[:, i] - x[:, j]) ** 0.5) for i, j in pairs
    ]
    score = variogram_score(scoring.gaps(rows), scoring.gaps(drawn))
    assert score == pytest.approx(np.mean(np.square(misses)))


@pytest.mark.parametrize("degrees", [1.2, 2, 5])
def test_a_ts_shortfall_is_the_closed_form(degrees):
    model = Elliptical(np.zeros(3), np.diag([1.0, 2, 3]), degrees)
    figures = elliptical_risk(model, ScoringSetup.of(ROWS, False, WEIGHTS), [0], 0).figures
    var = stats.t.ppf(0.975, degrees)
    es = stats.t.pdf(var, degrees) * (degrees + var**2) / (degrees - 1) / 0.025
    widths = np.array([np.linalg.norm(WEIGHTS * [1, 2, 3]), 1, 2, 3])
    assert np.allclose(figures["var_975"], var * widths, 1e-6)
    assert np.allclose(figures["es_975"], es * widths, 1e-4)


@pytest.mark.parametrize("fit", [fit_normal, fit_student])
def test_a_baselines_figures_are_those_of_its_samples(fit):
    rows = 8 * ROWS  # wide enough for simple and log returns to differ by a tenth
    model, scoring = fit(rows), ScoringSetup.of(rows, True, np.array([0.5, 0.3, 0.2]))
    forecast = elliptical_risk(model, scoring, [0], 0)
    drawn = sample_statistics(
        model.location + model.deviations(10**6, np.random.default_rng(5)), scoring
    )
    for name in ("var_95", "es_95", "var_99", "es_99"):
        assert np.allclose(forecast.figures[name], drawn[name], 0.012, 0)
        assert 0 < forecast.errors[name][0] < 0.005 * drawn[name][0]
    assert forecast.figures["joint_lower_tail_5"] == pytest.approx(
        drawn["joint_lower_tail_5"], 0.05
    )


def test_counted_resamples_give_what_the_repeated_rows_give():
    rows = ROWS[:130]
    (counts,) = bootstrap.resampled_counts(130, 26, 40, np.random.default_rng(0))
    risk = bootstrap.counted_tail_risk(rows, np.argsort(rows, axis=0), counts)
    shapes = shape_statistics(rows, counts / 130)
    for index, count in enumerate(counts):
        resample = np.repeat(rows, count, axis=0)
        assert np.allclose(np.array(risk)[:, :, index], tail_risk(resample))
        assert np.allclose(shapes["excess_kurtosis"][index, 1:], stats.kurtosis(resample))


@pytest.mark.parametrize(("memory", "least"), [(0, 0.88), (0.9, 0.8)])
def test_intervals_cover_the_truth_also_for_persistent_rows(memory, least):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 150))
    for step in range(1, len(rows)):
        rows[step] = memory * rows[step - 1] + np.sqrt(1 - memory**2) * rows[step]
    bounds, _ = bootstrap.intervals(rows, ScoringSetup.of(rows, False, np.ones(150)), {}, rng)
    low, high = bounds["es_95"][:, 1:]
    truth = stats.norm.pdf(stats.norm.ppf(0.95)) / 0.05
    assert least <= np.mean((low < truth) & (truth < high)) <= 0.99
