"""The circuit with memory: its density, its paths and what it learns."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from qpg_cli.reporting.memory_sections import memory_summary
from qpg_cli.risk.baselines import fit_normal
from qpg_cli.store.parameters import read_model, write_model
from tests.support.clustered import clustered_returns, fitted

TRAINING, LATER = np.split(clustered_returns(2000), [1500])


@pytest.fixture(scope="module")
def model():
    return fitted(TRAINING)


def clustering(series):
    return pd.Series(np.abs(series)).rolling(10).mean().autocorr(10)


def test_a_series_is_scored_by_each_days_ordinary_circuit(model):
    rows = LATER[:30].copy()
    rows[[3, 4, 20], [0, 0, 2]] = np.nan
    by_day = [model.after(rows[:day]).one_day().log_density(rows[day])[0] for day in range(30)]
    np.testing.assert_allclose(model.log_density(rows), by_day, atol=1e-6)


def test_the_density_integrates_to_one_and_agrees_with_the_days_samples():
    rows = clustered_returns(600, 2)
    day = fitted(rows).after([[-0.08, -0.1]])
    stretch = np.sinh(np.linspace(-4.5, 4.5, 181)) / 2
    edges = day.mean[:, None] + np.outer(day.scale * day.raw_deviation, stretch)
    centres, widths = (edges[:, 1:] + edges[:, :-1]) / 2, np.diff(edges)
    grid = np.stack(np.meshgrid(*centres, indexing="ij"), axis=-1).reshape(-1, 2)
    mass = np.exp(day.one_day().log_density(grid)).reshape(180, 180) * np.outer(*widths)
    assert mass.sum() == pytest.approx(1, abs=2e-3)
    # The first day of a path comes from other code than a sample does.
    first = np.concatenate(list(day.path_blocks(20_000, 2, np.random.default_rng(0))))[:, 0]
    cuts = [0, 60, 80, 100, 120, 180]
    expected = np.add.reduceat(np.add.reduceat(mass, cuts[:-1]), cuts[:-1], axis=1).ravel()
    for drawn in (day.sample(20_000, np.random.default_rng(0)), first):
        counts = np.histogram2d(*drawn.T, edges[:, cuts])[0].ravel()
        is_ample = expected > 5e-4
        due = expected[is_ample] * counts[is_ample].sum() / expected[is_ample].sum()
        assert stats.chisquare(counts[is_ample], due).pvalue > 1e-3


def test_later_rows_change_no_earlier_bit(model):
    rows = LATER[:100].copy()
    rows[10:15, 1] = np.nan
    changed = np.r_[rows[:60], -3 * rows[60:]]
    changed[70, 0] = np.nan
    maps = [np.array(list(model.memory.maps(each))) for each in (rows, changed, rows[:61])]
    assert np.array_equal(maps[0][:61], maps[1][:61])
    assert np.array_equal(maps[0][:61], maps[2])
    assert not np.allclose(maps[0][61], maps[1][61])


def test_a_path_feeds_its_outcomes_back_as_the_filter_does(model):
    """80 days reach past the point where a path's outer products are summed."""
    (block,) = model.path_blocks(2, 80, np.random.default_rng(1))
    drawn = model.memory.draw_innovations(160, np.random.default_rng(1)).reshape(80, 2, 3)
    for path, innovations in zip(block, drawn.transpose(1, 0, 2), strict=True):
        maps = np.array(list(model.memory.maps(path)))
        np.testing.assert_allclose(
            np.einsum("dij,dj->di", maps, innovations) + model.mean, path, atol=1e-6
        )


def test_paths_go_on_from_a_given_first_day(model):
    crash = np.tile([-0.06, -0.09, -0.12], (20_000, 1))
    paths = np.concatenate(list(model.path_blocks(20_000, 2, np.random.default_rng(0), crash)))
    after = model.after(crash[0])
    assert np.array_equal(paths[:, 0], crash)
    np.testing.assert_allclose(paths[:, 1].std(axis=0), after.scale * after.raw_deviation, 0.04)
    assert (paths[:, 1].std(axis=0) > 1.5 * model.scale * model.raw_deviation).all()


def test_long_paths_keep_the_datas_volatility_and_clustering(model):
    paths = np.concatenate(list(model.path_blocks(40, 2500, np.random.default_rng(0))))
    np.testing.assert_allclose(paths[:, 1250:].std(axis=(0, 1)), TRAINING.std(axis=0), rtol=0.15)
    typical = np.median([clustering(path.mean(axis=1)) for path in paths])
    assert typical == pytest.approx(clustering(TRAINING.mean(axis=1)), abs=0.2)
    assert typical > 0.25


def test_memory_gains_where_volatility_clusters_and_costs_little_where_not(model):
    def gain(training, later, remembering):
        return np.mean(remembering.log_density(later) - fitted(training, False).log_density(later))

    assert gain(TRAINING, LATER, model) > 0.05
    shuffled = np.split(np.random.default_rng(0).permutation(clustered_returns(2000)), [1500])
    assert gain(*shuffled, fitted(shuffled[0])) > -0.04


def test_it_learns_whether_falls_matter_more_than_rises(model):
    symmetric = fitted(clustered_returns(4000, 1, on_size=0.1, on_fall=0))
    skewed, even = (memory_summary(each.memory.responses()) for each in (model, symmetric))
    ratios = [each["market_fall"]["rise"] / each["market_rise"]["rise"] for each in (skewed, even)]
    assert 0.5 < ratios[1] < 2 < ratios[0] / 2
    assert 4 <= skewed["market_fall"]["half_life"] <= 40  # the market's own is 23


def test_correlations_follow_a_change(model):
    flipped = LATER * [1, 1, -1]
    assert model.after(LATER).circuit.correlation()[0, 2] > 0.25
    assert model.after(flipped).circuit.correlation()[0, 2] < 0


def test_holes_leave_the_other_assets_forecast_alone(model):
    holed = TRAINING.copy()
    holed[:700, 0] = holed[np.random.default_rng(0).random(holed.shape) < 0.03] = np.nan
    deviations = [
        each.scale * each.raw_deviation for each in (fitted(holed).after(LATER), model.after(LATER))
    ]
    np.testing.assert_allclose(*deviations, rtol=0.1)


def test_a_stored_memory_forecasts_the_same(model, tmp_path):
    write_model(tmp_path / "model.json", model)
    read = read_model(tmp_path / "model.json")
    np.testing.assert_allclose(read.log_density(LATER), model.log_density(LATER), atol=1e-6)
    assert read.day == model.day == "the day after observation 1,500"


@pytest.mark.parametrize(
    ("file", "least"), [("five_long.csv", 0.45), ("twenty_long.csv", 9.5), ("wide.csv.gz", 10.0)]
)
def test_held_out_gain_and_long_paths_on_real_markets(shared, file, least):
    prices = pd.read_csv(shared / "data" / file, index_col=0).iloc[:, :50].dropna().to_numpy()
    rows = np.diff(np.log(prices), axis=0)
    training, later = np.split(rows, [round(0.7 * len(rows))])
    model = fitted(training)
    assert np.mean(model.log_density(later) - fit_normal(training).log_density(later)) > least
    paths = np.concatenate(list(model.path_blocks(30, 2500, np.random.default_rng(0))))
    assert paths.mean(axis=2).std() == pytest.approx(training.mean(axis=1).std(), rel=0.25)
