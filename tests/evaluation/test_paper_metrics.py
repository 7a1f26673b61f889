import numpy as np
import pytest
from scipy import stats

from qpg_cli.evaluation.correlation import correlation_metrics
from qpg_cli.evaluation.marginal_comparison import compare_marginals
from qpg_cli.evaluation.marginals import distances, effective_size, ks_p_values, sorted_columns
from tests.support.circuits import random_circuit
from tests.support.laboratory import model_of


def test_correlation_metrics_by_hand():
    target = np.array([[1, 0.5, -0.1], [0.5, 1, 0.3], [-0.1, 0.3, 1]])
    generated = np.array([[1, 0.48, 0.05], [0.48, 1, 0.3], [0.05, 0.3, 1]])
    metrics = correlation_metrics(target, generated)
    assert metrics["mse_full"] == pytest.approx(2 * (0.02**2 + 0.15**2) / 9)
    assert metrics["max_residual"] == pytest.approx(0.15)
    assert metrics["sign_agreement"] == metrics["sign_agreement_always_positive"] == 2 / 3
    assert [row["pairs"] for row in metrics["residual_bins"]] == [2, 0, 1, 0, 0]


def test_tvd_and_ks_match_numpy_and_scipy_with_ties():
    rng = np.random.default_rng(0)
    observed, generated = rng.standard_t(3, (175, 3)).round(1), rng.normal(size=(10_000, 3))
    found = distances(sorted_columns(observed), sorted_columns(generated), 50)
    for asset, (data, model) in enumerate(zip(observed.T, generated.T, strict=True)):
        edges = np.histogram_bin_edges(np.r_[data, model], 50)
        p, q = (np.histogram(values, edges)[0] / len(values) for values in (data, model))
        test = stats.ks_2samp(data, model, method="exact")
        assert found.tvd[asset] == pytest.approx(np.abs(p - q).sum() / 2)
        assert found.ks[asset] == pytest.approx(test.statistic)
        assert ks_p_values(found.ks, effective_size(175, 10_000))[asset] == pytest.approx(
            test.pvalue, 0.05
        )


def test_the_perfect_score_is_what_the_models_own_data_scores():
    model = model_of(random_circuit("pairs", 40))
    rows = np.random.default_rng(1).normal(size=(175, 40))
    metrics = compare_marginals(model, rows, 10_000, 0, 50).metrics
    assert metrics["tvd_perfect_mean"] == pytest.approx(metrics["tvd_mean"], abs=0.01)
    assert metrics["ks_perfect_mean"] == pytest.approx(metrics["ks_mean"], abs=0.006)
    assert metrics["tvd_raw_mean"] > metrics["tvd_mean"] + 0.05
