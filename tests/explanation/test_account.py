from dataclasses import replace
from itertools import groupby

import numpy as np
import piquasso as pq
import pytest

from qpg_cli.explanation.factors import sources_of, stretch_factors
from qpg_cli.explanation.layers import stages
from qpg_cli.explanation.sensitivity import sensitivity
from qpg_cli.explanation.squeezing_budget import squeezing_budget
from qpg_cli.interop.standalone.replay import replay
from qpg_cli.interop.standalone.simulators import Piquasso
from qpg_cli.optics.gates import gate_list
from qpg_cli.training.direct import solve
from qpg_cli.training.problem import Problem
from tests.support.circuits import INSTRUCTIONS, driven, gaussian_covariance, random_circuit
from tests.support.laboratory import tails_circuit
from tests.support.markets import random_correlation

CIRCUITS = {
    "pairs": random_circuit("pairs", 5, kappa=0.02, transmission=0.7),
    "single": random_circuit("single", 4),
    "tails": tails_circuit(3, transmission=0.9),
    "one mode": tails_circuit(1),
}
each_circuit = pytest.mark.parametrize("circuit", CIRCUITS.values(), ids=CIRCUITS)


def solved(target, ansatz="pairs", transmission=1.0, most=5.0):
    modes = len(target)
    problem = Problem(target, ansatz, np.zeros(modes), np.full(modes, transmission), (0, most))
    return solve(problem).circuit


@each_circuit
def test_each_stage_is_piquasso_stopped_after_that_layer(circuit):
    layers, so_far = groupby(gate_list(circuit), lambda gate: gate.layer), []
    for stage, (layer, gates) in zip(stages(circuit), layers, strict=True):
        so_far += [gate[1:] for gate in gates]
        assert stage.layer == layer
        assert stage.role
        found = replay(Piquasso(), so_far, circuit.modes).covariance
        np.testing.assert_allclose(stage.covariance, found, atol=1e-9)


@each_circuit
def test_the_factors_and_the_vacuum_add_up_to_the_correlations(circuit):
    loadings = np.array([f.loadings for source in sources_of(circuit) for f in source.factors])
    vacuum = (1 - circuit.transmission) / circuit.covariance().diagonal()
    np.testing.assert_allclose(
        loadings.T @ loadings + np.diag(vacuum), circuit.correlation(), atol=1e-12
    )


def test_shares_are_the_targets_eigenvalues():
    target = random_correlation(7)
    shares = [f.share for source in sources_of(solved(target)) for f in source.factors]
    np.testing.assert_allclose(sorted(shares), np.linalg.eigvalsh(target) / 7)


def test_stretch_loadings_are_correlations_with_what_each_mode_adds_to_the_wider_ones():
    base = replace(random_circuit("single", 3, 1, 1.5), phases=np.array([0.3, 1.0, 2.0]))
    parts = base, [(0.0, np.zeros(3))], np.array([0.7, -0.2, -0.9])
    circuit, halfway = driven(*parts, np.array([0.4, 1, 2])), driven(*parts)
    inside = np.random.default_rng(0).multivariate_normal(
        np.zeros(3), gaussian_covariance(halfway), 100_000
    )
    outputs = inside @ (circuit.linear_map.matrix @ np.linalg.inv(halfway.linear_map.matrix)).T
    loadings = np.abs([factor.loadings for factor in stretch_factors(circuit)])
    order = np.argsort(-inside.std(0))
    added = np.linalg.qr(inside[:, order])[0]
    found = np.corrcoef(added.T, outputs.T)[:3, 3:]
    np.testing.assert_allclose(loadings[order], np.abs(found), atol=0.01)


def test_photon_numbers_are_piquassos():
    circuit = random_circuit("pairs", 3)
    gates = [g for g in gate_list(circuit) if g.layer != "mesh"]
    program = pq.Program([INSTRUCTIONS[g.kind](g.value).on_modes(*g.modes) for g in gates])
    state = pq.GaussianSimulator(d=3).execute(program).state
    for source in sources_of(circuit):
        assert source.mean_photons == pytest.approx(state.mean_photon_number(source.modes))


@pytest.mark.parametrize("transmission", [1, 0.5])
def test_the_budget_of_one_pair_has_a_closed_form(transmission):
    target = np.array([[1, 0.9], [0.9, 1]])
    budget = squeezing_budget(solved(target, transmission=transmission), target)
    decibels, mse = np.array(budget.allowances).T
    twice_r = decibels * np.log(10) / 10
    reach = np.sinh(twice_r) / (np.cosh(twice_r) + 1 / transmission - 1)
    assert {1, 4.9, 15} <= set(decibels)
    np.testing.assert_allclose(mse, np.maximum(0.9 - reach, 0) ** 2 / 2, atol=1e-9)


def test_the_budget_is_close_above_what_training_reaches():
    target = random_correlation(8)
    bound = dict(squeezing_budget(solved(target), target).allowances)[3.0]
    reached = np.mean((solved(target, most=3 / 8.685889638).correlation() - target) ** 2)
    assert reached * 0.999 <= bound <= reached * 1.1


def test_a_tails_circuit_loses_nothing_while_its_squeezers_fit():
    circuit = tails_circuit(4)
    mse = dict(squeezing_budget(circuit, circuit.correlation()).allowances)
    assert mse[15] < 1e-25
    assert mse[0] > mse[1] > 1e-3


def test_sensitivity_is_what_derivatives_predict():
    circuit = random_circuit("pairs", 4)
    target = circuit.correlation()
    for damage in sensitivity(circuit, target):
        if damage.error_rad < 0.1:
            values = getattr(circuit, damage.settings)
            nudged = (
                replace(circuit, **{damage.settings: values + step}).correlation()
                for step in damage.error_rad * np.eye(len(values))
            )
            predicted = sum(np.mean((correlation - target) ** 2) for correlation in nudged)
            assert damage.mse_full == pytest.approx(predicted, rel=0.25)
