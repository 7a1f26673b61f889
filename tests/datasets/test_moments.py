import numpy as np
import pytest

from qpg_cli.datasets.moments import estimate_moments, impute
from tests.support.markets import factor_returns

ROWS = factor_returns(600, 4)


def blanked(rows, cells):
    rows = rows.copy()
    rows[cells] = np.nan
    return rows


def scattered(rows, share):
    return blanked(rows, np.random.default_rng(1).random(rows.shape) < share)


def test_whole_rows_give_the_samples_own_numbers():
    moments = estimate_moments(ROWS)
    assert np.array_equal(moments.mean, ROWS.mean(axis=0))
    assert np.array_equal(moments.deviation, ROWS.std(axis=0, ddof=1))
    assert np.allclose(moments.correlation, np.corrcoef(ROWS.T), 0, 1e-14)


def test_a_late_listing_agrees_with_the_closed_form():
    """Anderson (1957): regress the short series on the long ones, where it has values."""
    moments = estimate_moments(blanked(ROWS, np.s_[:500, 3]))
    design = np.column_stack([np.ones(600), ROWS[:, :3]])
    slopes, squares, *_ = np.linalg.lstsq(design[500:], ROWS[500:, 3])
    predicted = design @ slopes
    covariance = np.cov(np.column_stack([ROWS[:, :3], predicted]).T, ddof=0)
    covariance[3, 3] += squares[0] / 100
    deviation = np.sqrt(covariance.diagonal())
    assert moments.mean[3] == pytest.approx(predicted.mean(), abs=1e-3 * deviation[3])
    assert np.allclose(moments.deviation, deviation * np.sqrt(600 / 599), 2e-3, 0)
    assert np.allclose(moments.correlation, covariance / np.outer(deviation, deviation), 0, 2e-3)


def test_assets_that_barely_overlap_keep_their_own_size():
    for seed in range(12):
        rng = np.random.default_rng(seed)
        rows = rng.normal(size=(1500, 5)) / np.sqrt(rng.chisquare(4, (1500, 1)) / 4)
        rows = rows @ rng.normal(1, 0.4, (5, 5))
        moments = estimate_moments(blanked(blanked(rows, np.s_[:700, 2]), np.s_[720:, 3]))
        assert moments.deviation == pytest.approx(rows.std(axis=0), rel=0.1)
        assert np.abs(moments.correlation - np.corrcoef(rows.T)).max() < 0.1


@pytest.mark.parametrize("shape", [(600, 4), (12, 30)])
def test_whole_columns_keep_their_moments_and_the_matrix_is_valid(shape):
    rows = factor_returns(*shape)
    rows = np.column_stack([rows, rows[:, 0], rows[:, 0] + rows[:, 1]])
    moments, clean = estimate_moments(blanked(rows, np.s_[1::3, -2:])), estimate_moments(rows)
    assert np.allclose(moments.deviation[:-2], clean.deviation[:-2], 1e-12, 0)
    assert np.allclose(moments.correlation[:-2, :-2], clean.correlation[:-2, :-2], 0, 1e-12)
    assert np.allclose(moments.deviation, clean.deviation, 0.4, 0)
    assert np.linalg.eigvalsh(moments.correlation)[0] > -1e-9


@pytest.mark.parametrize("share", [0, 0.1])
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_does_not_matter(share, scale):
    rows = scattered(ROWS, share)
    moments, scaled = estimate_moments(rows, True), estimate_moments(rows * scale, True)
    assert np.allclose(scaled.deviation / scale, moments.deviation, 1e-9, 0)
    assert np.allclose(scaled.correlation, moments.correlation, 0, 1e-9)


def test_missing_cells_get_the_normals_conditional_mean_and_covariance():
    moments = estimate_moments(ROWS)
    imputed = impute(blanked(ROWS, np.s_[7, :2]), moments)
    matrix, standard = moments.correlation, (ROWS[7] - moments.mean) / moments.deviation
    slopes = matrix[:2, 2:] @ np.linalg.inv(matrix[2:, 2:])
    ((holes, covariance),) = imputed.blocks
    assert (holes.rows.tolist(), holes.columns.tolist()) == ([[7]], [[0, 1]])
    found = (imputed.rows[7] - moments.mean) / moments.deviation
    assert np.allclose(found[:2], slopes @ standard[2:], 0, 1e-3)
    assert np.allclose(covariance[0], matrix[:2, :2] - slopes @ matrix[2:, :2], 0, 1e-6)
