"""Driven circuits against Piquasso, quadrature and their own samples."""

from dataclasses import replace
from itertools import product

import numpy as np
import piquasso as pq
import pytest
from scipy import special, stats

from qpg_cli.families.driven import family
from qpg_cli.optics.gates import gate_list
from tests.support.circuits import INSTRUCTIONS, random_circuit
from tests.support.markets import factor_returns
from tests.support.tails import fitted, small_circuit

GATES = INSTRUCTIONS | {"displace_p": lambda shift: pq.Displacement(shift / 2, np.pi / 2)}
CIRCUITS = {
    "own drives": small_circuit(),
    "kerr": small_circuit(kappa=0.15),
    "digital with loss": small_circuit(squeezing=1.0, transmission=0.6, is_digital=True),
}


def programs(circuit):
    """A program of fixed gates for each draw of the drives, with its probability."""
    gates = list(gate_list(circuit))

    def draw_of(gate):
        return gate.layer, circuit.drives[gate.layer].is_shared or gate.modes

    draws = list(dict.fromkeys(draw_of(gate) for gate in gates if gate.kind == "drive"))
    laws = [zip(*circuit.drives[layer][:2], strict=True) for layer, _ in draws]
    for drawn in product(*laws):
        levels, probabilities = zip(*drawn, strict=True)
        fixed = [
            pq.Phaseshifter(gate.value * levels[draws.index(draw_of(gate))])
            if gate.kind == "drive"
            else GATES[gate.kind](gate.value)
            for gate in gates
        ]
        placed = [one.on_modes(*gate.modes) for one, gate in zip(fixed, gates, strict=True)]
        yield pq.Program([pq.Vacuum(), *placed]), np.prod(probabilities)


@pytest.mark.parametrize("name", ["own drives", "kerr"])
def test_displaced_sources_have_the_density_of_piquassos_fock_simulator(name):
    circuit, cutoff = CIRCUITS[name], 34
    points = np.random.default_rng(0).normal(size=(200, 2)) * 1.2
    n = np.arange(cutoff)
    first, second = (
        special.eval_hermitenorm(n, x) * np.sqrt(stats.norm.pdf(x) / special.factorial(n))
        for x in points.T[..., None]
    )
    expected = 0
    for program, probability in programs(circuit):
        state = pq.PureFockSimulator(d=2, config=pq.Config(cutoff=cutoff)).execute(program).state
        m1, m2 = np.array(list(state.fock_probabilities_map)).T
        expected += probability * np.abs(first[:, m1] * second[:, m2] @ state.state_vector) ** 2
    assert np.abs(np.exp(circuit.log_density(points)) - expected).max() < 1e-5
    assert np.abs(np.exp(circuit.log_density(-points)) - expected).max() > 1e-2


def test_loss_on_each_source_is_piquassos_at_any_distance():
    circuit = CIRCUITS["digital with loss"]
    circuit = replace(circuit, sources=replace(circuit.sources, efficiency=np.array([0.7, 0.9])))
    points = np.random.default_rng(0).normal(size=(4, 2)) * np.c_[[1, 3, 100, 1e6]]
    logs = []
    for program, probability in programs(circuit):
        state, readout = pq.GaussianSimulator(d=2).execute(program).state, circuit.readout
        covariance = readout @ state.xxpp_covariance_matrix[:2, :2] @ readout.T / 2
        normal = stats.multivariate_normal(readout @ state.xxpp_mean_vector[:2], covariance)
        logs.append(normal.logpdf(points) + np.log(probability))
    assert circuit.log_density(points) == pytest.approx(special.logsumexp(logs, axis=0), rel=1e-10)
    assert circuit.source_mixture().log_density(points) == pytest.approx(
        circuit.log_density(points)
    )


@pytest.mark.parametrize("name", CIRCUITS)
def test_the_density_integrates_to_one_and_has_the_moments_and_the_samples(name):
    circuit, step = CIRCUITS[name], 0.2
    axis = step * (np.arange(-75, 75) + 0.5)
    points = np.stack(np.meshgrid(axis, axis, indexing="ij"), -1).reshape(-1, 2)
    mass = np.exp(circuit.log_density(points)) * step**2
    assert mass.sum() == pytest.approx(1, abs=1e-8)
    assert mass @ points == pytest.approx(circuit.mean(), abs=1e-7)
    centred = points - circuit.mean()
    assert (centred.T * mass) @ centred == pytest.approx(circuit.covariance(), abs=1e-6)
    standard = centred / np.sqrt(circuit.covariance().diagonal())
    assert mass @ standard**3 == pytest.approx(circuit.skewness(), abs=1e-5)
    assert mass @ standard**4 - 3 == pytest.approx(circuit.excess_kurtosis(), abs=1e-4)

    samples = circuit.sampler().draw(100_000, np.random.default_rng(0))
    cuts = np.array([0, 67, 72, 75, 78, 83])
    counts = np.histogram2d(*samples.T, bins=[np.append(axis[cuts] - step / 2, 99)] * 2)[0]
    cells = np.add.reduceat(np.add.reduceat(mass.reshape(150, 150), cuts), cuts, axis=1)
    expected = cells * len(samples)
    assert stats.chi2.sf(((counts - expected) ** 2 / expected).sum(), 35) > 0.001
    assert abs(np.corrcoef(np.abs(samples[1:, 0]), np.abs(samples[:-1, 0]))[0, 1]) < 0.01


@pytest.mark.parametrize("name", CIRCUITS)
def test_a_stored_circuit_is_the_same_circuit(name):
    circuit, points = CIRCUITS[name], np.array([[0.3, -1.0], [2.0, 1.0]])
    loaded = family.load(circuit.stored(), 2)
    assert loaded.log_density(points) == pytest.approx(circuit.log_density(points))


@pytest.mark.parametrize("name", ["own drives", "kerr"])
def test_an_absurd_row_gets_a_finite_score_below_a_far_ones(name):
    logs = CIRCUITS[name].log_density(np.array([[30.0, 0], [1e4, 0], [1e160, 0], [1e160, np.nan]]))
    assert np.isfinite(logs).all()
    assert logs[0] > logs[1] > logs[2:].max()


def marginal_by_quadrature(circuit, rows, missing):
    axis = 0.25 * np.arange(-40, 41)
    nodes = np.array(list(product(axis, repeat=len(missing))))
    filled = np.repeat(rows[:, None], len(nodes), axis=1)
    filled[..., missing] = nodes
    logs = circuit.log_density(filled.reshape(-1, circuit.modes)).reshape(len(rows), -1)
    return special.logsumexp(logs, axis=1) + len(missing) * np.log(0.25)


@pytest.mark.parametrize("missing", [[1], [0, 2]])
@pytest.mark.parametrize(
    "circuit",
    [
        small_circuit(3, 0.8),
        small_circuit(3, kappa=0.05),
        random_circuit("pairs", 3, squeezing=0.5, kappa=0.1),
    ],
    ids=["own drives", "kerr", "pairs"],
)
def test_a_row_with_holes_gets_the_marginal_of_what_was_observed(circuit, missing):
    rows = circuit.sampler().draw(5, np.random.default_rng(0))
    holed = np.vstack([rows, rows[:1], np.full(3, np.nan)])
    holed[:5, missing] = np.nan
    found, expected = circuit.log_density(holed), marginal_by_quadrature(circuit, rows, missing)
    assert found[:5] == pytest.approx(expected, abs=0.002 if len(missing) == 1 else 0.02)
    assert found[5:] == pytest.approx([circuit.log_density(rows[:1])[0], 0])


def test_less_squeezing_keeps_the_correlations_but_not_the_tails():
    rows = factor_returns(500, 3, tail=4)
    found = fitted(rows, device="bulk")
    outcomes = (rows - found.model.shift) / found.model.scale
    budget = family.squeezing_budget(found.model.circuit, found.target, [4, 10], outcomes)
    assert max(budget.mse_full.values()) < 1e-20
    assert budget.excess_kurtosis[4] < 0.3 * budget.excess_kurtosis[np.inf]
    assert budget.log_likelihood[4] < budget.log_likelihood[10] < budget.log_likelihood[np.inf]
