"""The rows and the chance, against plain rejection, closed forms and quadrature."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import integrate, stats

from qpg_cli import PhotonicGenerator
from qpg_cli.errors import InputError
from qpg_cli.risk.conditions.resampling import Batch, Reservoir
from tests.support.circuits import driven, random_circuit
from tests.support.custom import random_custom
from tests.support.stresses import fitted, market_and_jumps, of_returns, stressed

MATRIX = [[1, 1, 0], [1, -0.3, 0.8], [-0.4, 0.2, 1]]
WEIGHTS = np.array([0.8, 0.5, -0.3])
CIRCUITS = {
    "gaussian": lambda: random_circuit("pairs", 3, transmission=0.9),
    "modulated": lambda: market_and_jumps(MATRIX),
    "kerr pairs": lambda: random_circuit("pairs", 3, 1, squeezing=0.8, kappa=0.2),
    "lossy kerr": lambda: random_circuit("single", 3, kappa=0.05, transmission=0.8),
    "real mesh": lambda: random_custom("squeeze displace kerr mesh", 3, transmission=0.9),
    "complex mesh": lambda: random_custom("squeeze displace kerr complex-mesh", 3, size=0.3),
    "ancillas": lambda: driven(
        random_circuit("single", 3, kappa=0.01), [(0.9, [0.05, 0.1, 0.02]), (0.5, [0.1, 0, 0.2])]
    ),
}
# The conditions, and the same written out for log returns z and simple returns r.
EVENTS = {
    ("A<-0.05",): lambda z, r: z[0] < -0.05,
    ("portfolio<-0.05",): lambda z, r: WEIGHTS @ r < -0.05,
    ("A<-0.01", "B<-0.01", "B>-0.05", "0.5*A-2*C>0.01"): lambda z, r: (
        (z[0] < -0.01) & (z[1] < -0.01) & (z[1] > -0.05) & (0.5 * z[0] - 2 * z[2] > 0.01)
    ),
    ("A<0", "B<0.01", "C<0", "portfolio<-0.02"): lambda z, r: (
        (z[0] < 0) & (z[1] < 0.01) & (z[2] < 0) & (WEIGHTS @ r < -0.02)
    ),
}


@cache
def model_and_rows(name):
    model = of_returns(CIRCUITS[name]())
    return model, model.sample(100_000 if "complex" in name else 500_000, np.random.default_rng(1))


def assert_alike(rows, size, others):
    """Means and variances of each asset and of two sums. This file compares about 400 of them, so
    it allows 4.5 standard errors.
    """
    directions = np.column_stack([np.eye(3), [1, -1, 1], [0, 1, 1]])
    centre = others.mean(axis=0)
    for power in (1, 2):
        ours, theirs = (((some - centre) @ directions) ** power for some in (rows, others))
        spread = np.vstack([ours, theirs]).std(axis=0)
        error = spread * np.sqrt(1 / size + 1 / len(others))
        assert (abs(ours.mean(axis=0) - theirs.mean(axis=0)) <= 4.5 * error + 1e-12).all()


@pytest.mark.parametrize("given", EVENTS)
@pytest.mark.parametrize("name", CIRCUITS)
def test_rows_and_probability_agree_with_plain_rejection(name, given):
    model, plain = model_and_rows(name)
    met = plain[EVENTS[given](plain.T, np.expm1(plain.T))]
    stress = stressed(model, *given, shots=5000, weights=WEIGHTS)
    chance = stress.chance
    assert chance.method != "rejection"
    assert EVENTS[given](stress.rows.T, np.expm1(stress.rows.T)).all()
    assert_alike(stress.rows, chance.effective_sample_size, met)
    error = np.hypot(chance.standard_error, np.sqrt(len(met)) / len(plain))
    assert chance.probability == pytest.approx(len(met) / len(plain), abs=4 * error)
    assert error < 0.05 * chance.probability


@pytest.mark.parametrize(
    ("name", "units", "quantity", "value", "half_width"),
    [
        ("modulated", "data", "A", -0.04, 0.001),
        ("modulated", "simple", "-2*A", 0.1, 0.004),
        ("modulated", "simple", "A-0.5*C", -0.04, 0.001),
        ("modulated", "standard", "A+2*C", -2, 0.05),
        ("gaussian", "raw", "portfolio", -0.05, 0.001),
        ("complex mesh", "data", "A", -0.04, 0.002),
        ("kerr pairs", "raw", "B", -2, 0.03),
        ("lossy kerr", "data", "portfolio", -0.04, 0.001),
    ],
)
def test_an_exact_value_agrees_with_a_narrow_band_of_plain_samples(
    name, units, quantity, value, half_width
):
    model, plain = model_and_rows(name)

    def values(logs):
        raw = (logs - model.shift) / model.scale
        rows = {
            "data": logs,
            "simple": np.expm1(logs),
            "standard": (logs - 0.001) / 0.03,
            "raw": raw,
        }
        names = dict(zip("ABC", rows[units].T, strict=True), portfolio=np.expm1(logs) @ WEIGHTS)
        return eval(quantity, names)

    band = plain[abs(values(plain) - value) < half_width]
    stress = stressed(model, f"{quantity}={value}", shots=5000, units=units, weights=WEIGHTS)
    assert np.allclose(values(stress.data_rows), value, 0, 1e-9)
    # An asset that is fixed has no spread, and the band leaves it a little.
    blurred = stress.data_rows.copy()
    if quantity in ("A", "B", "-2*A"):
        column = "AB".index(quantity[-1])
        blurred[:, column] = np.resize(band[:, column], len(blurred))
    assert_alike(blurred, stress.chance.effective_sample_size, band)
    assert stress.chance.probability is None
    density = len(band) / len(plain) / (2 * half_width)
    assert stress.chance.density == pytest.approx(density, 4 / np.sqrt(len(band)))


@pytest.mark.parametrize("own", [0.02, 0.1])
def test_a_hedge_loses_whichever_way_the_market_moves(own):
    model = of_returns(market_and_jumps([[1, own], [1, 0]]), 0.04)
    # B is A at three times the leverage, so this portfolio is hedged to first order.
    model, weights = replace(model, scale=model.scale * [1, 3], shift=model.shift * [1, 3]), [3, -1]
    plain = model.sample(300_000, np.random.default_rng(1))
    met = plain[np.expm1(plain) @ weights < -0.03]
    stress = stressed(model, "portfolio<-0.03", shots=3000, weights=np.array(weights, float))
    assert stress.chance.method == "importance sampling"
    assert stress.chance.probability == pytest.approx(len(met) / len(plain), 0.04)
    for side in (-1, 1):
        share = np.mean(side * met[:, 1] > 0.2)
        assert share > 0.1
        assert np.mean(side * stress.rows[:, 1] > 0.2) == pytest.approx(share, abs=0.035)


def test_a_thin_triangle_of_dependent_conditions_has_its_area_times_the_density():
    model = of_returns(market_and_jumps([[1, 1.1], [1, 0]]))
    stress = stressed(model, "A<-0.2", "B<-0.2", "A+B>-0.4001", shots=2000)
    assert (stress.rows.sum(axis=1) > -0.4001).all()
    exact = np.exp(model.log_density([-0.2, -0.2])[0]) * 1e-8 / 2
    assert stress.chance.probability == pytest.approx(exact, 4 * stress.chance.relative_error, 0)


def test_a_gaussian_circuit_has_the_closed_form_for_exact_values():
    model = of_returns(random_circuit("pairs", 5))
    covariance, values = model.circuit.correlation() * 0.03**2, np.array([-0.2, 0.05])
    stress = stressed(model, "A=-0.2", "B=0.05", shots=20_000)
    slopes = np.linalg.solve(covariance[:2, :2], covariance[:2, 2:])
    left = covariance[2:, 2:] - covariance[2:, :2] @ slopes
    standard = (stress.rows[:, 2:] - 0.001 - (values - 0.001) @ slopes) @ np.linalg.inv(
        np.linalg.cholesky(left)
    ).T
    assert (stress.rows[:, :2] == values).all()
    assert np.allclose(standard.mean(axis=0), 0, 0, 0.03)
    assert np.allclose(np.cov(standard.T), np.eye(3), 0, 0.04)
    exact = stats.multivariate_normal([0.001] * 2, covariance[:2, :2]).pdf(values)
    assert stress.chance.density == pytest.approx(exact, 1e-9, 0)
    assert (stress.chance.standard_error, stress.chance.effective_sample_size) == (0, 20_000)


def test_a_gaussian_circuit_has_the_closed_form_for_a_ten_sigma_event():
    model = of_returns(random_circuit("pairs", 3))
    stress = stressed(model, "B<-10", shots=20_000, units="standard")
    assert stress.chance.probability == pytest.approx(stats.norm.cdf(-10), 1e-8, 0)
    assert stress.chance.standard_error == 0
    cut, slopes = stats.truncnorm(-np.inf, -10), model.circuit.correlation()[1]
    assert stats.kstest(stress.rows[:, 1], cut.cdf).pvalue > 0.01
    assert np.allclose(stress.rows.mean(axis=0), slopes * cut.mean(), 0, 0.03)
    assert np.allclose(stress.rows.var(axis=0), 1 - slopes**2 * (1 - cut.var()), 0.05, 0)


def test_the_probability_of_thirty_joint_falls_is_the_one_factor_integral():
    loading, count = np.sqrt(0.4), 30
    correlation = loading**2 + (1 - loading**2) * np.eye(count)
    model = PhotonicGenerator(kind="correlation").fit(correlation).model_
    chance = stressed(model, *(f"{name}<-3" for name in model.assets), shots=5000).chance
    factor = np.linspace(-14, 0, 2001)
    each = stats.norm.cdf((-3 - loading * factor) / np.sqrt(1 - loading**2))
    exact = integrate.simpson(stats.norm.pdf(factor) * each**count, x=factor)
    assert exact < 1e-10
    assert chance.probability == pytest.approx(exact, 0.02, 0)
    assert chance.effective_sample_size == 5000


@pytest.mark.parametrize(
    ("given", "most"), [("A<-0.5", 1e-5), ("A<-0.9", 1e-8), ("portfolio<-0.35", 1e-5)]
)
def test_the_mix_of_market_crashes_and_own_jumps_is_that_of_quadrature(given, most):
    model = of_returns(market_and_jumps([[1, 1.1], [1, 0]]))
    weights, bound = np.array([0.9, 0.1]), float(given.split("<")[1])
    # B is the market alone. For each B, A is integrated downwards from the event's edge.
    market, depth = np.linspace(-1.5, 0.8, 461)[:, None], np.linspace(0, 0.9, 181) ** 2
    edge = np.log1p((bound - 0.1 * np.expm1(market)) / 0.9) if "portfolio" in given else bound
    grid = np.stack(np.broadcast_arrays(edge - depth, market), axis=-1)
    density = np.exp(model.log_density(grid.reshape(-1, 2))).reshape(grid.shape[:2])
    by_market = integrate.simpson(density, x=depth, axis=1)
    below = integrate.cumulative_simpson(by_market, x=market[:, 0], initial=0)
    crashes = np.interp(bound / 2, market[:, 0], below) / below[-1]
    assert 0.1 < crashes < 0.9
    assert below[-1] < most

    stress = stressed(model, given, weights=weights)
    assert stress.chance.probability == pytest.approx(
        below[-1], 4 * stress.chance.relative_error, 0
    )
    assert stress.chance.relative_error < 0.02
    assert np.mean(stress.rows[:, 1] < bound / 2) == pytest.approx(crashes, abs=0.02)
    cumulative = np.interp(stress.rows[:, 1], market[:, 0], below / below[-1])
    assert stats.kstest(cumulative, "uniform").statistic < 0.025


def test_a_kerr_pair_far_in_its_tail_agrees_with_quadrature():
    model = of_returns(random_circuit("pairs", 2, squeezing=0.9, kappa=0.05))
    first, second = np.linspace(-9, -6, 61), np.linspace(-9, 9, 361)
    grid = np.stack(np.meshgrid(first, second, indexing="ij"), axis=-1) * model.raw_deviation
    mixture = model.circuit.source_mixture()
    positions = np.linalg.solve(mixture.linear_map, grid.reshape(-1, 2).T)
    density = mixture.sources[0].density(positions, mixture.levels(0, 1).phases[0]).reshape(61, -1)
    along = integrate.simpson(density, x=first, axis=0) * model.raw_deviation.prod()
    exact = integrate.simpson(along, x=second)
    stress = stressed(model, "A<-6", units="standard", shots=5000)
    assert exact < 1e-6
    assert stress.chance.probability == pytest.approx(exact, 4 * stress.chance.relative_error, 0)
    assert stress.rows[:, 1].mean() == pytest.approx(
        integrate.simpson(along * second, x=second) / exact, abs=0.1
    )


def test_seven_of_nine_assets_fixed_agree_with_quadrature_over_the_other_two():
    model, values = fitted(9), np.array([-0.06, -0.02, -0.05, 0.01, -0.09, -0.03, -0.04])
    stress = stressed(model, *(f"X{i + 1}={value}" for i, value in enumerate(values)))
    assert (stress.rows[:, :7] == values).all()
    assert stress.chance.effective_sample_size >= 5000
    free = stress.rows[:, 7:]
    axes = free.mean(axis=0)[:, None] + np.outer(free.std(axis=0), np.linspace(-8, 8, 65))
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    density = np.exp(model.log_density(np.column_stack([np.tile(values, (len(grid), 1)), grid])))
    exact = density.sum() * np.diff(axes)[:, 0].prod()
    assert stress.chance.density == pytest.approx(exact, 4 * stress.chance.relative_error)
    mean, covariance = np.average(grid, 0, density), np.cov(grid.T, aweights=density, ddof=0)
    assert np.allclose((free.mean(axis=0) - mean) / free.std(axis=0), 0, 0, 0.04)
    assert np.allclose(free.var(axis=0), covariance.diagonal(), 0.08, 0)


def test_the_stated_errors_are_the_spread_over_seeds():
    model = fitted(9)
    runs = [stressed(model, "X1<-0.25", "X2<-0.1", shots=1000, seed=seed) for seed in range(30)]
    chances = np.array([(run.chance.probability, run.chance.standard_error) for run in runs])
    assert 0.6 < chances[:, 0].std() / np.sqrt(np.mean(chances[:, 1] ** 2)) < 1.5
    variance = np.mean([run.rows.var(0) / run.chance.effective_sample_size for run in runs], axis=0)
    assert 0.7 < np.mean(np.var([run.rows.mean(axis=0) for run in runs], axis=0) / variance) < 1.4


def test_the_trials_hardly_depend_on_rarity():
    common, rare = (stressed(fitted(20), given).chance for given in ("X1<-0.02", "X1<-0.6"))
    assert common.probability > 0.01
    assert rare.probability < 1e-8
    assert rare.effective_sample_size >= 5000
    assert rare.trials < 4 * common.trials


def test_a_reservoir_repeats_only_a_trial_that_outweighs_its_bound():
    rng = np.random.default_rng(0)
    reservoir = Reservoir(1000, rng)
    for weight in (1.0, 3.0):
        reservoir.add(
            Batch(np.full(10_000, np.log(weight)), np.full((10_000, 1), weight).__getitem__)
        )
    assert (reservoir.copies() == 1).all()
    reservoir.add(Batch(np.log([10_000.0]), np.zeros((1, 1)).__getitem__))
    rows = reservoir.drafts(reservoir.copies())
    assert np.allclose([np.mean(rows == value) for value in (0, 1, 3)], [0.2, 0.2, 0.6], 0, 0.04)


def test_a_circuit_with_no_sources_falls_back_on_rejection(monkeypatch):
    monkeypatch.setattr("qpg_cli.risk.conditions.rejection._PILOT_VALUES", 3 * 10**5)
    model = fitted(3, phase_jitter=0.1)
    plain = model.sample(50_000, np.random.default_rng(1), "standard")
    met = plain[plain[:, 0] < -1]
    stress = stressed(model, "X1<-1", shots=3000, units="standard")
    assert (stress.chance.method, stress.chance.effective_sample_size) == ("rejection", 3000)
    assert stress.chance.probability == pytest.approx(len(met) / len(plain), abs=0.015)
    assert_alike(stress.rows, 3000, met)
    for given, words in [("X1=-1", "Give a range"), ("X1<-9", "0 of")]:
        with pytest.raises(InputError, match=words):
            stressed(model, given, shots=10, units="standard")
    monkeypatch.setattr("qpg_cli.risk.conditions.conditional._MOST_VALUES", 10**5)
    with pytest.raises(InputError, match="at most -n") as refusal:
        stressed(model, "X1<-3", units="standard")
    fewer = int(re.search(r"-n (\d+)", str(refusal.value))[1])
    assert len(stressed(model, "X1<-3", shots=fewer, units="standard").rows) == fewer
