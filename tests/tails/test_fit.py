"""Fitting `tails` to generated rows."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from qpg_cli.datasets.dataset import Dataset
from qpg_cli.errors import InputError
from qpg_cli.families.driven.fitting import search
from qpg_cli.families.driven.fitting.design import Design
from qpg_cli.families.driven.fitting.directions import starting_directions
from qpg_cli.optics.device import Device
from qpg_cli.optics.gates import gate_list
from qpg_cli.risk.baselines import fit_student
from tests.support.markets import factor_returns, price_table
from tests.support.tails import fitted, gain, shortfall_error

HEAVY = factor_returns(400, 3, tail=4)


def largest_residual(found):
    return np.abs(found.model.circuit.correlation() - found.target).max()


def kinds(found):
    return {gate.kind for gate in gate_list(found.model.circuit)}


@pytest.mark.parametrize("kappa", [None, "learn"])
def test_the_gradient_is_the_slope_in_each_kind_of_parameter(kappa):
    standard = stats.zscore(HEAVY, ddof=1)
    standard[::3, 1] = np.nan
    start = starting_directions(standard, np.corrcoef(HEAVY.T))
    posterior = search.Posterior(start, Design(1.2, np.ones(3), kappa, has_displacements=True))
    zero = posterior.prior.precision.like(0 * posterior.prior.precision.flat())
    point = np.random.default_rng(0).normal(0, 0.3, len(zero.flat()))
    gradient = posterior.evaluate(zero.like(point))[2].flat()
    numbers = zero.like(np.arange(len(point)))
    for indices in (
        numbers.shared.ravel(),
        *numbers.own,
        *np.split(numbers.gaps, [13]),
        numbers.turns,
    ):
        step = np.zeros(len(point))
        step[indices] = 0.01 * np.sign(gradient[indices])
        (g1, p1, _), (g0, p0, _) = (posterior.evaluate(zero.like(point + s)) for s in (step, -step))
        assert (p1 - g1 - p0 + g0) / 2 == pytest.approx(gradient @ step, rel=0.03, abs=2e-3)


def test_it_nears_the_true_model_of_heavy_tails_and_reports_its_exact_gain():
    rows, held = np.split(factor_returns(4000, 4, tail=4), 2)
    found = fitted(rows)
    model, fit = found.model, found.fit
    assert largest_residual(found) < 1e-12
    assert gain(model, rows, held) > gain(fit_student(rows), rows, held) - 0.03 > 0.4
    assert fit.details["gain_over_normal"] == pytest.approx(gain(model, rows, rows), abs=1e-6)
    assert fit.details["log_likelihood"] == pytest.approx(model.log_density(rows).mean())
    assert -fit.restarts[0].trace[-1, 0] == pytest.approx(gain(model, rows, rows), abs=0.01)
    assert (fit.status, fit.details["distribution"]) == ("converged", "no misfit found")
    drawn = model.sample(400_000, np.random.default_rng(0))
    assert drawn.std(axis=0) == pytest.approx(rows.std(axis=0), rel=0.01)
    assert drawn.mean(axis=0) == pytest.approx(rows.mean(axis=0), abs=1e-4)


@pytest.mark.parametrize("kappa", [None, "learn"])
def test_a_market_that_falls_further_than_it_rises(kappa):
    rng = np.random.default_rng(0)
    wildness = rng.lognormal(0, 0.5, (2000, 1))
    rows = 0.01 * wildness * (rng.normal(-1, 1, (2000, 1)) + 0.6 * rng.normal(size=(2000, 3)))
    model = fitted(rows, kappa=kappa).model
    assert model.circuit.skewness().max() < -0.8
    assert abs(shortfall_error(model, rows)) < (0.1 if kappa else 0.02)


def test_it_finds_the_one_asset_that_jumps_though_that_asset_is_often_missing():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.normal(size=(2000, 2)), rng.standard_t(3, 2000)])
    rows[:, :2] += rng.normal(size=(2000, 1))
    clean = fitted(rows).model
    holed = rows.copy()
    holed[:1200, 2] = np.nan
    model = fitted(holed).model
    for circuit in (clean.circuit, model.circuit):
        assert circuit.excess_kurtosis()[:2].max() < 0.5 < 5 < circuit.excess_kurtosis()[2]
    assert gain(model, rows, rows[:1200]) > 0.8 * gain(clean, rows, rows[:1200])


def test_scattered_holes_cost_little_though_half_the_rows_have_one():
    rows, held = np.split(factor_returns(800, 16, tail=4), 2)
    holed = np.where(np.random.default_rng(0).random(rows.shape) < 0.04, np.nan, rows)
    assert gain(fitted(holed).model, rows, held) > gain(fitted(rows).model, rows, held) - 0.15


@pytest.mark.parametrize(("count", "assets", "worst"), [(1000, 4, -0.02), (60, 10, 0)])
def test_normal_rows_are_not_overfitted(count, assets, worst):
    rows, held = np.split(factor_returns(count + 1000, assets), [count])
    found = fitted(rows)
    assert gain(found.model, rows, held) > worst
    assert found.fit.status == "converged"


@pytest.mark.parametrize("correlation", [None, "sample"])
@pytest.mark.parametrize(("count", "assets"), [(3, 1), (3, 2), (3, 12), (200, 3)])
def test_the_fewest_rows_one_asset_and_repeated_series(count, assets, correlation):
    rows = factor_returns(count, assets, tail=4)
    rows[:, -1] = 2 * rows[:, 0]
    found = fitted(rows, {"correlation": correlation})
    assert largest_residual(found) < 1e-9
    assert np.isfinite(found.model.log_density(rows)).all()
    drawn = found.model.sample(50_000, np.random.default_rng(0))
    assert drawn.std(axis=0) == pytest.approx(rows.std(axis=0, ddof=1), rel=0.05)


def test_no_portfolio_promises_a_gain_in_its_tail_on_few_rows():
    model = fitted(factor_returns(60, 100, tail=5)).model
    covariance = model.circuit.covariance() * np.outer(model.scale, model.scale)
    best_ratio = np.linalg.solve(covariance, model.mean)
    gains = np.sort(model.sample(20_000, np.random.default_rng(0)) @ best_ratio)
    assert gains[:500].mean() < 0


def test_noise_in_the_means_of_many_returns_promises_no_gain_either():
    rows = factor_returns(20, 300, tail=5)
    names = tuple(map(str, range(300)))
    moments = Dataset(names, None, rows, "returns").moments(shrunk=True)
    ratios = moments.mean / moments.deviation
    assert ratios @ np.linalg.solve(moments.correlation, ratios) < 1.8**2
    assert moments.mean.mean() == pytest.approx(np.log1p(rows).mean())
    assert np.allclose(Dataset(names, None, rows, "values").moments(0, True).mean, rows.mean(0))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_of_the_values_only_shifts_the_likelihood(scale):
    usual, scaled = (fitted(HEAVY * each).fit.details["log_likelihood"] for each in (1, scale))
    assert scaled == pytest.approx(usual - 3 * np.log(scale), abs=0.01)


def test_tied_rows_and_wild_ones():
    rows = np.random.default_rng(0).standard_cauchy((1000, 3))
    rows[::2, 0] = 0
    fit = fitted(rows).fit
    assert fit.details["gain_over_normal"] > 1
    assert fit.details["gain_over_normal"] == pytest.approx(-fit.restarts[0].trace[-1, 0], abs=0.2)


def test_a_ring_has_exact_correlations_and_a_poor_fit():
    rng = np.random.default_rng(0)
    ring = rng.normal(1, 0.2, 500) * np.exp(2j * np.pi * rng.random(500))
    fit = fitted(np.column_stack([ring.real, ring.imag])).fit
    assert (fit.status, fit.details["correlations"]) == ("poor", "exact")
    assert "custom" in fit.notes[-1]


def test_a_held_kappa_is_held_and_a_strong_one_is_a_poor_fit(monkeypatch):
    monkeypatch.setattr(search, "_MOST_STEPS", 5)
    found = fitted(HEAVY, kappa=[0.3, 0.3, -0.3])
    assert found.model.circuit.sources.kappa.tolist() == [0.3, 0.3, -0.3]
    assert (found.fit.status, found.fit.details["correlations"]) == ("poor", "exact")
    assert found.fit.details["stopped_by"] == "the limit on steps"
    assert fitted(HEAVY).fit.status == "not converged"


def test_bounds_hold_for_every_gate():
    found = fitted(HEAVY, bounds={"squeezing": [0, 0.9], "beamsplitter": [-1, 2.2]})
    gates = list(gate_list(found.model.circuit))
    assert max(abs(gate.value) for gate in gates if gate.kind == "squeeze") <= 0.9
    angles = [gate.value for gate in gates if gate.kind == "beamsplitter"]
    assert -1 <= min(angles) <= max(angles) <= 2.2
    assert largest_residual(found) < 1e-12


@pytest.mark.parametrize(
    "circuit",
    [
        {"bounds": {"squeezing": [0, 0.15]}},
        {"bounds": {"beamsplitter": [0, 1]}},
        {"transmission": [0.5, 0.9, 1e-6]},
    ],
)
def test_a_map_that_meshes_cannot_make_is_applied_after_detection(circuit):
    found = fitted(HEAVY, **circuit)
    gates = list(gate_list(found.model.circuit))
    assert [gate.layer for gate in gates if gate.kind == "squeeze"] == ["squeezers"] * 3
    assert "beamsplitter" not in kinds(found)
    assert largest_residual(found) < 1e-12
    assert "after detection" in found.fit.notes[0]
    assert found.fit.details["log_likelihood"] == pytest.approx(
        found.model.log_density(HEAVY).mean()
    )


def test_on_a_device_it_takes_only_squeezers_and_phase_modulators():
    found = fitted(HEAVY, device="lithium-niobate")
    circuit = found.model.circuit
    assert kinds(found) == {"squeeze", "loss", "phase", "drive"}
    assert circuit.squeezing_db == pytest.approx(11)
    assert {gate.value for gate in gate_list(circuit) if gate.kind == "loss"} == {0.73}
    assert largest_residual(found) < 1e-12
    ideal = fitted(HEAVY).model
    assert gain(found.model, HEAVY, HEAVY) > 0.85 * gain(ideal, HEAVY, HEAVY)
    moved = ideal.circuit.on_device(Device(source_efficiency=0.34), 0.46)
    assert moved.covariance() == pytest.approx(ideal.circuit.covariance())
    assert moved.excess_kurtosis().max() < 0.5


@pytest.mark.parametrize(
    ("circuit", "words", "mended"),
    [
        ({"bounds": {"squeezing": [0.5, 2]}}, "from 0", {"bounds": {"squeezing": [0, 2]}}),
        ({"kappa": "learn", "device": "bulk"}, "Remove circuit.kappa", {"kappa": None}),
        ({"kappa": "learn", "ansatz": "pairs"}, "Give a number", {"kappa": 0.1}),
    ],
)
def test_a_refusals_advice_works(circuit, words, mended):
    with pytest.raises(InputError, match=words):
        fitted(HEAVY, **circuit)
    assert largest_residual(fitted(HEAVY, **circuit | mended)) < 1e-9


def test_a_matrix_is_refused(qpg):
    price_table().corr().to_csv("matrix.csv")
    result = qpg("train", "matrix.csv", settings=["circuit.ansatz=tails", "data.kind=correlation"])
    assert result.refused("fitted to rows")


def test_the_stored_config_trains_again_to_the_same_parameters(qpg, prices):
    first = qpg("train", prices, "--json", settings=["circuit.kappa=learn"]).json
    again = qpg("train", Path(first["run"]) / "config.yaml", "--json").json
    stored = [(Path(run["run"]) / "parameters.json").read_text() for run in (first, again)]
    assert stored[0] == stored[1]
    assert len(set(json.loads(stored[0])["kappa"])) == 3


def test_rows_that_crowd_against_a_floor_are_a_poor_fit():
    rng = np.random.default_rng(0)
    flows = np.exp(0.8 * rng.normal(size=(4000, 1)) + 0.4 * rng.normal(size=(4000, 4)))
    assert fitted(flows).fit.details["distribution"] == "misses the data's shape"
