"""The shrunk correlation matrix, against the truth behind generated rows."""

import numpy as np
import pytest
from sklearn.covariance import ledoit_wolf

from qpg_cli.datasets.completion import completed
from qpg_cli.datasets.moments import estimate_moments


def factor_market(count, assets, seed=0):
    rng = np.random.default_rng(seed)
    loadings = np.column_stack([rng.uniform(0.4, 0.8, assets), rng.normal(0, 0.25, assets)])
    truth = loadings @ loadings.T
    np.fill_diagonal(truth, np.maximum(1, truth.diagonal() + 0.1))
    truth /= np.sqrt(np.outer(truth.diagonal(), truth.diagonal()))
    return rng.multivariate_normal(np.zeros(assets), truth, count), truth


def divergence(estimate, truth):
    ratios = np.linalg.eigvals(np.linalg.solve(estimate, truth)).real
    return (ratios - 1 - np.log(ratios)).sum() / 2


@pytest.mark.parametrize("blank", [0, 0.04])
def test_it_is_nearer_the_truth_than_ledoit_and_wolf(blank):
    rows, truth = factor_market(60, 100)
    theirs = ledoit_wolf((rows - rows.mean(axis=0)) / rows.std(axis=0))[0]
    rows[np.random.default_rng(1).random(rows.shape) < blank] = np.nan
    ours = estimate_moments(rows, shrunk=True).correlation
    assert divergence(ours, truth) < 0.5 * divergence(theirs, truth)
    assert ours.mean() == pytest.approx(estimate_moments(rows).correlation.mean(), rel=0.1)


@pytest.mark.parametrize(("count", "assets"), [(3, 1), (3, 2), (3, 40), (5, 5), (30, 4)])
def test_it_is_positive_definite_for_any_rows(count, assets):
    rows = factor_market(count, assets)[0]
    rows[:, -1] = rows[:, 0]
    shrunk = estimate_moments(rows, shrunk=True).correlation
    assert np.array_equal(shrunk, shrunk.T)
    assert (shrunk.diagonal() == 1).all()
    assert np.linalg.eigvalsh(shrunk)[0] > 1e-4


def test_completed_rows_keep_their_correlations():
    rows, truth = factor_market(20_000, 4)
    holed = rows.copy()
    holed[:15_000, 0] = np.nan
    whole = completed(holed, truth)
    assert np.array_equal(whole[:, 1:], rows[:, 1:])
    assert np.cov(whole.T) == pytest.approx(truth, abs=0.03)
