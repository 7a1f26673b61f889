from dataclasses import replace

import numpy as np
import piquasso as pq
import pytest

from qpg_cli.explanation.factors import sources_of, stretch_factors
from qpg_cli.explanation.layers import stages
from qpg_cli.explanation.parts import demands, platforms_left
from qpg_cli.explanation.sensitivity import Disturbed
from qpg_cli.explanation.squeezing_budget import squeezing_budget
from qpg_cli.interop.plain_data import operations, setup_of
from qpg_cli.interop.standalone.replay import replay
from qpg_cli.interop.standalone.simulators import Piquasso
from qpg_cli.optics.circuit import correlation_of
from qpg_cli.optics.device import Device
from qpg_cli.optics.gates import gate_list
from qpg_cli.training.direct import solve
from qpg_cli.training.problem import Problem
from tests.support.circuits import INSTRUCTIONS, driven, gaussian_covariance, random_circuit
from tests.support.devices import random_chip
from tests.support.laboratory import NEW_CIRCUITS, tails_circuit
from tests.support.markets import random_correlation

CIRCUITS = {
    "pairs": random_circuit("pairs", 5, kappa=0.02, transmission=0.7),
    "single": random_circuit("single", 4),
    "tails": tails_circuit(3, transmission=0.9),
    "one mode": tails_circuit(1),
    **NEW_CIRCUITS,
}
each_circuit = pytest.mark.parametrize("circuit", CIRCUITS.values(), ids=CIRCUITS)


def solved(target, ansatz="pairs", transmission=1.0, most=5.0):
    modes = len(target)
    problem = Problem(target, ansatz, np.zeros(modes), np.full(modes, transmission), (0, most))
    return solve(problem).circuit


@each_circuit
def test_each_stage_is_piquasso_stopped_after_that_layer(circuit):
    setup, columns, found = setup_of(circuit), list(operations(circuit)), stages(circuit)
    ends = {layer: end for end, (layer, _) in enumerate(columns, 1)}
    assert [stage.layer for stage in found] == [*ends, *["readout"] * (setup.readout is not None)]
    for stage in found:
        gates = [gate for _, column in columns[: ends.get(stage.layer)] for gate in column]
        readout = setup.readout if stage is found[-1] else None
        replayed = replay(Piquasso(), replace(setup, gates=gates, readout=readout))
        np.testing.assert_allclose(stage.covariance, replayed.covariance, atol=1e-9)
        np.testing.assert_allclose(stage.mean, replayed.mean, atol=1e-9)


@pytest.mark.parametrize("name", ["pairs", "single", "tails", "drives", "digital", "subtraction"])
def test_the_factors_and_the_vacuum_add_up_to_the_correlations(name):
    circuit = CIRCUITS[name]
    loadings = np.array([f.loadings for source in sources_of(circuit) for f in source.factors])
    vacuum = np.diag(1 - circuit.transmission)
    if circuit.readout is not None:
        vacuum = circuit.readout @ vacuum @ circuit.readout.T
    deviation = np.sqrt(circuit.covariance().diagonal())
    rest = vacuum / np.outer(deviation, deviation)
    np.testing.assert_allclose(loadings.T @ loadings + rest, circuit.correlation(), atol=1e-11)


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
    loadings = np.abs([factor.loadings for factor, _ in stretch_factors(circuit)])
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
    decibels, mse = np.array([allowance[:2] for allowance in budget.allowances]).T
    twice_r = decibels * np.log(10) / 10
    reach = np.sinh(twice_r) / (np.cosh(twice_r) + 1 / transmission - 1)
    assert {1, 4.9 if transmission == 1 else 11, 15} <= set(decibels)  # measured, or at the source
    np.testing.assert_allclose(mse, np.maximum(0.9 - reach, 0) ** 2 / 2, atol=1e-9)


def test_the_budget_is_close_above_what_training_reaches():
    target = random_correlation(8)
    bound = {db: mse for db, mse, *_ in squeezing_budget(solved(target), target).allowances}[3.0]
    reached = np.mean((solved(target, most=3 / 8.685889638).correlation() - target) ** 2)
    assert reached * 0.999 <= bound <= reached * 1.1


def test_less_squeezing_thins_the_tails_before_it_spoils_the_correlations():
    circuit = NEW_CIRCUITS["digital"]
    outcomes = circuit.sampler().draw(2000, np.random.default_rng(0))
    budget = squeezing_budget(circuit, circuit.correlation(), outcomes)
    weak, *_, strong = budget.allowances
    assert weak.mse_full < 1e-6
    assert weak.excess_kurtosis < strong.excess_kurtosis / 5
    assert strong.excess_kurtosis == pytest.approx(circuit.excess_kurtosis().mean())
    assert weak.log_likelihood_change < strong.log_likelihood_change == pytest.approx(0, abs=1e-6)


def test_wrong_angles_do_what_derivatives_predict():
    circuit = random_circuit("pairs", 4)
    target = circuit.correlation()
    for damage in Disturbed(circuit, target).sensitivity()[:2]:
        nudged = (
            replace(circuit, angles=circuit.angles + step).correlation()
            for step in damage.error_rad * np.eye(len(circuit.angles))
        )
        predicted = sum(np.mean((correlation - target) ** 2) for correlation in nudged)
        assert damage.mse_full == pytest.approx(predicted, rel=0.25)


def test_loss_and_jitter_in_the_mesh_are_those_of_a_chip_in_piquasso():
    perfect = random_chip("pairs", 5, Device())
    disturbed = Disturbed(perfect, perfect.correlation())
    for device, damage in (
        (Device(splitter_loss_db=0.2), disturbed.loss()[1]),
        (Device(phase_jitter=0.1), disturbed.sensitivity()[-1]),
    ):
        covariance = replay(Piquasso(), setup_of(replace(perfect, device=device))).covariance
        residual = np.abs(correlation_of(covariance) - perfect.correlation()).max()
        assert damage.max_residual == pytest.approx(residual)


def test_the_bill_names_what_rules_a_circuit_out():
    def beyond(circuit):
        return {demand.part for demand in demands(circuit) if demand.platforms == ()}

    assert beyond(tails_circuit(3)) == {"in-line squeezers", "Kerr κ", "cross-Kerr χ"}
    assert beyond(NEW_CIRCUITS["any order"]) == {"Kerr κ", "photon subtractions"}
    assert beyond(random_circuit("pairs", 61, squeezing=3)) == {
        "squeezed sources",
        "homodyne detectors",
    }
    assert platforms_left(demands(random_circuit("single", 3, squeezing=0.4))) == ["bulk"]
    lossy = random_circuit("single", 4, squeezing=1.2, transmission=0.7)
    assert platforms_left(demands(lossy)) == ["bulk", "lithium-niobate"]
    bill = {d.part: d for d in demands(replace(lossy, angles=np.array([1, 0, 1, 0, 1, 1.0])))}
    assert (bill["beam splitters"].count, bill["mesh columns (depth)"].count) == (4, 4)
    assert bill["squeezed sources"].value == pytest.approx(8.686 * lossy.squeezing.max(), 1e-4)
