import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qpg_cli.errors import InputError
from qpg_cli.optics.circuit import correlation_of
from qpg_cli.training.bounded import best_design
from qpg_cli.training.direct import solve
from qpg_cli.training.problem import Problem
from qpg_cli.training.spectrum import Spectrum
from qpg_cli.workflows.references import open_run
from tests.support.circuits import fock_moments, gaussian_covariance
from tests.support.markets import correlation_in, random_correlation

ANSATZE = st.sampled_from(["pairs", "single"])


def fitted(target, ansatz="pairs", kappa=0, transmission=1, bounds=(0, 5), angles=(0, np.pi)):
    per_mode = [np.full(len(target), value, float) for value in (kappa, transmission)]
    fit = solve(Problem(target, ansatz, *per_mode, bounds, angles))
    for values, (low, high) in [(fit.circuit.squeezing, bounds), (fit.circuit.angles, angles)]:
        assert ((low <= values) & (values <= high)).all()
    return fit, np.abs(fit.circuit.correlation() - target)


@given(ANSATZE, st.integers(1, 12), st.integers(0, 10**6), st.sampled_from([0, 1e-5, -0.002]))
def test_any_regular_target_is_met_exactly(ansatz, modes, seed, kappa):
    fit, residual = fitted(random_correlation(modes, seed), ansatz, kappa, bounds=(0, 2))
    assert fit.status == "exact"
    assert residual.max() < 1e-12


@pytest.mark.parametrize("ansatz", ["pairs", "single"])
@pytest.mark.parametrize("transmission", [1, 0.5, [0.3, 1, 0.9, 0.5, 0.7]])
def test_piquasso_finds_the_target_in_the_solution(ansatz, transmission):
    target = random_correlation(5)
    fit, _ = fitted(target, ansatz, 0, transmission, (0.8, 5), (-np.pi / 2, np.pi / 2))
    assert np.abs(correlation_of(gaussian_covariance(fit.circuit)) - target).max() < 1e-10


@pytest.mark.parametrize("ansatz", ["pairs", "single"])
def test_strong_kerr_gates_are_solved_for(ansatz):
    target = np.array([[1, 0.3, -0.2], [0.3, 1, 0.1], [-0.2, 0.1, 1]])
    fit, _ = fitted(target, ansatz, [0.2, 0.1, 0.3], bounds=(0, 2))
    second, _ = fock_moments(fit.circuit, cutoff=33)
    assert np.abs(correlation_of(second) - target).max() < 1e-8


def test_a_tight_bound_gives_the_closed_form_best_and_the_squeezing_needed():
    fit, residual = fitted(np.array([[1, 0.96], [0.96, 1]]), bounds=(0, 0.5))
    assert fit.status == "best within bounds"
    assert residual.max() == pytest.approx(0.96 - np.tanh(1))
    assert fit.details["squeezing_needed_db"] == pytest.approx(8.6859 * np.arctanh(0.96) / 2, 1e-4)
    assert "8.5 dB" in fit.notes[0]


@pytest.mark.parametrize("ansatz", ["pairs", "single"])
def test_a_singular_target_is_fitted_closely_and_called_singular(ansatz):
    fit, residual = fitted(random_correlation(30, rows=12), ansatz)
    assert np.mean(residual**2) < 1e-8
    assert "singular" in fit.notes[0]


def test_angle_bounds_that_cannot_hold_every_mesh_are_refused():
    with pytest.raises(InputError, match="lbfgs"):
        fitted(random_correlation(3), angles=(0, 1))


@pytest.mark.parametrize(
    ("file", "kappa", "most", "tolerance"),
    [("five.csv", 1e-5, 1.5, 1e-10), ("twenty.csv", 0, 1.5, 1e-10), ("wide.csv.gz", 0, 5, 1e-9)],
)
def test_real_targets_are_met_exactly(shared, file, kappa, most, tolerance):
    _, residual = fitted(correlation_in(shared / "data" / file), kappa=kappa, bounds=(0, most))
    assert residual.max() < tolerance


@pytest.mark.parametrize(
    ("file", "rows", "most", "ansatz", "to_beat"),
    [
        ("wide.csv.gz", 60, 5, "pairs", 1e-5),
        ("twenty.csv", None, 1, "pairs", 2.6e-5),
        ("twenty.csv", None, 1, "single", 1.8e-6),
        ("twenty.csv", None, 0.5, "pairs", 1.9e-2),
        ("twenty.csv", None, 0.5, "single", 6.5e-3),
        ("wide.csv.gz", None, 1.5, "pairs", 4.0e-2),
        ("wide.csv.gz", None, 1.5, "single", 3.1e-9),
    ],
)
def test_real_targets_within_bounds(shared, file, rows, most, ansatz, to_beat):
    target = correlation_in(shared / "data" / file, 100, rows)
    _, residual = fitted(target, ansatz, bounds=(0, most))
    assert float(f"{np.mean(residual**2):.1e}") <= to_beat  # the figures to beat have two digits


def test_a_fit_that_the_usual_pairing_misses_is_still_found():
    fit, residual = fitted(random_correlation(5, seed=5), kappa=0.4, bounds=(0, 2))
    assert fit.status == "exact"
    assert residual.max() < 1e-9


def test_a_bounded_fit_says_whether_it_ran_out_of_steps():
    problem = Problem(random_correlation(8), "single", np.zeros(8), np.ones(8), (0, 0.3))
    short, full = (best_design(problem, Spectrum(problem), steps) for steps in (2, 2000))
    assert (short.stopped_by, full.stopped_by) == ("step limit", "no further gain")
    assert full.trace[-1] < 0.99 * short.trace[-1]


@pytest.mark.parametrize("ansatz", ["pairs", "single", "tails"])
def test_the_widest_angle_bounds_lose_no_digits(qpg, ansatz):
    settings = [f"circuit.ansatz={ansatz}", "circuit.bounds.beamsplitter=[-1e18, 1e18]"]
    run = open_run(qpg("train", "smoke", "--json", settings=settings).json["run"], "runs")
    assert np.abs(run.model.circuit.correlation() - run.target).max() < 1e-9
    qpg("train", "smoke", settings=["circuit.bounds.beamsplitter=[1e17, 1e18]"]).refused("radians")


@pytest.mark.parametrize(
    ("modes", "seed", "kappa"), [(5, 5, 0), (5, 5, 0.2), (6, 1, 0.1), (5, 5, 0.4)]
)
def test_the_bound_that_is_advised_gives_an_exact_fit(modes, seed, kappa):
    target = random_correlation(modes, seed)
    note = fitted(target, kappa=kappa, bounds=(0, 0.3))[0].notes[0]
    advised = float(re.search(r"squeezing to \[0, ([\d.]+)\]", note)[1])
    assert fitted(target, kappa=kappa, bounds=(0, advised))[0].status == "exact"
    assert fitted(target, kappa=kappa, bounds=(0, 2))[0].circuit.squeezing.max() <= advised


def test_at_the_hard_limit_the_advice_is_not_to_raise_it(qpg):
    rows = np.random.default_rng(0).standard_normal((50, 2)) @ [[1, 1], [0, 3e-5]]
    pd.DataFrame(rows, columns=["A", "B"]).to_csv("twins.csv", index=False)
    settings = ["data.kind=values", "circuit.ansatz=pairs", "circuit.transmission=0.5"]
    (note,) = qpg("train", "twins.csv", "--json", settings=settings).json["fit"]["notes"]
    assert "bounds" not in note and "data.correlation: shrunk" in note
    followed = qpg("train", "twins.csv", "--json", settings=[*settings, "data.correlation=shrunk"])
    assert followed.json["fit"]["status"] == "exact"


def test_five_assets_with_kerr_gates_need_under_one_unit_of_squeezing(shared):
    target = correlation_in(shared / "data" / "five.csv")
    assert "squeezing to [0, 0.979]" in fitted(target, kappa=0.1, bounds=(0, 0.8))[0].notes[0]
    assert fitted(target, kappa=0.1, bounds=(0, 2))[0].circuit.squeezing.max() < 0.98
