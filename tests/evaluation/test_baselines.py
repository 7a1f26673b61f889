import numpy as np
import pytest
from scipy import optimize, stats

from qpg_cli.risk.baselines import fit_normal, fit_student
from tests.support.markets import factor_returns


def test_densities_are_scipys():
    rows, other = factor_returns(400, 4, tail=4), factor_returns(30, 4, seed=1)
    normal = stats.multivariate_normal(rows.mean(axis=0), np.cov(rows.T))
    assert np.allclose(fit_normal(rows).log_density(other), normal.logpdf(other))
    fitted = fit_student(rows)
    student = stats.multivariate_t(fitted.location, fitted.factor @ fitted.factor.T, fitted.degrees)
    assert np.allclose(fitted.log_density(other), student.logpdf(other))


def test_a_general_optimiser_finds_no_likelier_t():
    rows = 100 * factor_returns(500, 2, tail=4)

    def cost(p):
        factor = np.array([[p[2], 0], [p[3], p[4]]])
        return -stats.multivariate_t(p[:2], factor @ factor.T, np.exp(p[5])).logpdf(rows).mean()

    found, fitted = optimize.minimize(cost, [0, 0, 1, 0, 1, 2]), fit_student(rows)
    assert fitted.log_density(rows).mean() == pytest.approx(-found.fun, abs=1e-6)
    assert fitted.degrees == pytest.approx(np.exp(found.x[5]), rel=0.01)


def test_samples_of_a_t_have_its_scale_and_its_tail():
    fitted = fit_student(factor_returns(2000, 3, tail=5))
    drawn = fitted.location + fitted.deviations(50_000, np.random.default_rng(0))
    radii = fitted.squared_distances(drawn) / 3
    assert stats.kstest(radii, stats.f(3, fitted.degrees).cdf).pvalue > 0.01


def mostly_zero():
    rows = factor_returns(500, 3)
    rows[np.arange(500) % 4 > 0] = 0
    return rows


@pytest.mark.parametrize(
    "rows",
    [factor_returns(3, 10), factor_returns(200, 3)[:, [0, 1, 2, 0]], mostly_zero()],
    ids=["short", "twins", "ties"],
)
def test_rows_without_a_likeliest_t_still_give_proper_baselines(rows):
    assert fit_student(rows).is_by_moments
    for fitted in (fit_normal(rows), fit_student(rows)):
        assert np.isfinite(fitted.log_density(rows + 0.01 * np.arange(rows.shape[1]))).all()
        drawn = fitted.location + fitted.deviations(100_000, np.random.default_rng(0))
        assert np.allclose(drawn.std(axis=0), rows.std(axis=0, ddof=1), 0.05, 0)
