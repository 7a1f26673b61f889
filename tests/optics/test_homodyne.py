import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from qpg_cli.optics import kerr_tables
from qpg_cli.optics.alias import AliasTable
from tests.support.circuits import fock_moments, random_circuit


def standard_errors_off(samples, expected):
    """How far the mean of samples_i·samples_j lies from `expected`."""
    mean = samples.T @ samples / len(samples)
    variance = (samples**2).T @ samples**2 / len(samples) - mean**2
    return np.abs(mean - expected) / np.sqrt(variance / len(samples))


def draw(circuit, shots=1_000_000):
    return circuit.sampler().draw(shots, np.random.default_rng(0))


@pytest.mark.parametrize("ansatz", ["pairs", "single"])
@pytest.mark.parametrize("kappa", [0.1, 0.6])
def test_samples_have_the_fock_states_moments_and_not_a_normals(ansatz, kappa):
    circuit = random_circuit(ansatz, 3, squeezing=0.6, kappa=kappa)
    second, fourth = fock_moments(circuit, cutoff=33)
    samples = draw(circuit)
    assert standard_errors_off(samples, second).max() < 4
    assert standard_errors_off(samples**2, fourth).max() < 4
    assert np.abs(samples.mean(axis=0)).max() < 0.006
    of_a_normal = np.outer(second.diagonal(), second.diagonal()) + 2 * second**2
    assert standard_errors_off(samples**2, of_a_normal).max() > 10


@pytest.mark.parametrize("ansatz", ["pairs", "single"])
@pytest.mark.parametrize(("kappa", "transmission"), [(0, 0.6), (0.02, 1), (0.3, [0.5, 1, 0.2])])
def test_samples_have_the_exact_covariance_at_the_squeezing_limit(ansatz, kappa, transmission):
    circuit = random_circuit(ansatz, 3, squeezing=2, kappa=kappa, transmission=transmission)
    assert standard_errors_off(draw(circuit), circuit.covariance()).max() < 4


def test_the_table_resolves_a_squeezed_quadrature():
    circuit = random_circuit("pairs", 2, squeezing=1.5, kappa=1e-12)
    circuit.phases[:], circuit.angles[:] = 0, np.pi / 4
    narrow = draw(circuit, 4_000_000)[:, 0] * np.exp(circuit.squeezing[0])
    assert narrow.var() == pytest.approx(1, abs=0.0025)  # plain cell weights give 1.009
    assert stats.kstest(narrow, "norm").statistic < 0.001


@pytest.mark.parametrize("kappa", [0.01, 0.1])
def test_blocks_are_the_rows_of_one_draw_even_when_no_table_is_kept(kappa, monkeypatch):
    monkeypatch.setattr(kerr_tables, "BLOCK_VALUES", 300)
    monkeypatch.setattr(kerr_tables, "LARGE_BLOCK_VALUES", 900)
    monkeypatch.setattr(kerr_tables, "_TABLE_BYTES", 0)
    circuit = random_circuit("pairs", 3, kappa=kappa)
    blocks = list(circuit.sampler().blocks(1001, np.random.default_rng(0)))
    assert len(blocks) > 2
    assert np.array_equal(np.concatenate(blocks), draw(circuit, 1001))


@given(st.lists(st.sampled_from([0, 0.1, 1, 1, 2, 7.5]), min_size=1, max_size=12).filter(any))
def test_alias_tables_draw_in_proportion(weights):
    weights = np.array(weights, float)
    drawn = AliasTable(weights).draw(np.random.default_rng(0), 200_000)
    frequency = np.bincount(drawn, minlength=len(weights)) / len(drawn)
    assert np.abs(frequency - weights / weights.sum()).max() < 0.005
    assert not frequency[weights == 0].any()
