import numpy as np
import pandas as pd
import pytest
from scipy import stats

from qpg_cli.evaluation import bootstrap
from qpg_cli.evaluation.persistence import block_length, clustering_scores
from qpg_cli.optics.normal import elliptical_log_density
from qpg_cli.risk.shortfall import tail_risk
from tests.support.markets import factor_returns, price_table

pytestmark = pytest.mark.usefixtures("no_pictures")


def found(qpg, file, *settings):
    summary = qpg("run", file, "--json", settings=["circuit.ansatz=pairs", *settings]).json
    return summary, {finding["kind"]: finding["message"] for finding in summary["findings"]}


def clustered(rows):
    volatility = pd.Series(np.random.default_rng(1).normal(size=rows)).ewm(halflife=30).mean()
    return factor_returns(rows, 3) * np.exp(5 * volatility.to_numpy())[:, None]


@pytest.mark.parametrize(
    "window", [["data.start=2019-03-18", "data.end=2020-03-16"], ["data.end=2017-10-16"]]
)
def test_clustering_is_found_beside_other_findings(qpg, shared, window):
    assert "volatility_clustering" in found(qpg, shared / "data/five_long.csv", *window)[1]


def test_the_clustering_score_is_a_unit_normal_for_independent_heavy_tails():
    scores = clustering_scores(np.random.default_rng(0).standard_t(2.5, (1000, 400)))
    assert abs(scores.mean()) < 0.25
    assert scores.std() == pytest.approx(1, abs=0.12)
    assert clustering_scores(clustered(1000)).min() > 5


def test_blocks_grow_with_clustering_as_archs_rule_does():
    from arch.bootstrap import optimal_block_length

    rows = clustered(2000)
    assert block_length(np.random.default_rng(0).permutation(rows)) == 13
    theirs = optimal_block_length(np.abs(rows))["circular"].mean()
    assert 0.5 * theirs < block_length(rows) < 2.5 * theirs


def test_an_absurd_held_out_row_is_named(qpg):
    values = price_table().pct_change().dropna()
    values.iloc[-3, 1] = 1e4
    values.to_csv("values.csv")
    message = found(qpg, "values.csv", "data.kind=values", "data.holdout=0.2")[1]["outliers"]
    assert f"{values.index[-3]:%Y-%m-%d} (B," in message


@pytest.mark.parametrize("degrees", [np.inf, 4])
def test_a_row_with_holes_has_the_density_of_what_was_observed(degrees):
    scatter, row = np.cov(100 * factor_returns(50, 4).T), np.array([0.5, np.nan, -2, np.nan])
    marginal = stats.multivariate_t(shape=scatter[::2, ::2], df=degrees).logpdf(row[::2])
    assert elliptical_log_density(row[None], np.linalg.cholesky(scatter), degrees) == pytest.approx(
        marginal
    )


def test_resamples_with_holes_give_what_their_observed_rows_give():
    rows = factor_returns(200, 3, tail=4)
    rows[:90, 0] = rows[::7, 2] = np.nan
    (counts,) = bootstrap.resampled_counts(200, 9, 10, np.random.default_rng(0))
    risk = np.array(bootstrap.counted_tail_risk(rows, np.argsort(rows, axis=0), counts))
    for index, count in enumerate(counts):
        for asset, column in enumerate(np.repeat(rows, count, axis=0).T):
            assert np.allclose(risk[:, :, index, asset], tail_risk(column[~np.isnan(column)]))


def test_a_hole_in_one_asset_does_not_hide_the_others_crash(qpg):
    table = price_table(500, list("ABCD"))
    table.iloc[300:] *= 0.85
    table.to_csv("whole.csv")
    table.iloc[295:305, 3] = np.nan
    table.to_csv("holed.csv")
    whole, holed = (
        found(qpg, file)[0]["scores"]["training"]["data"] for file in ("whole.csv", "holed.csv")
    )
    assert holed["portfolio_es_99"] == pytest.approx(whole["portfolio_es_99"], 0.15)
    assert holed["assets"]["A"] == pytest.approx(whole["assets"]["A"])
