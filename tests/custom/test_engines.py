"""Both engines against Piquasso, closed forms and each other."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from scipy import stats

from qpg_cli.families.custom.circuit import CustomCircuit
from qpg_cli.families.custom.fock import CutoffExceeded
from qpg_cli.families.custom.layers import Layer, layer
from qpg_cli.families.custom.likelihood import Likelihood
from qpg_cli.families.custom.search_space import SearchSpace, Spreads
from qpg_cli.optics.circuit import NoExactForm, NoSampler
from tests.support.circuits import gaussian_covariance
from tests.support.custom import (
    DEFAULT,
    density_on_grid,
    piquasso_amplitudes,
    random_custom,
    sampling_error,
)

GRID, STEP = np.linspace(-11, 11, 89, retstep=True)
CORRELATION = np.array([[1, 0.6, -0.2], [0.6, 1, 0.1], [-0.2, 0.1, 1]])


@pytest.mark.parametrize(
    "kinds",
    [
        "squeeze displace kerr subtract complex-mesh",
        "squeeze phase displace mesh kerr subtract complex-mesh displace squeeze kerr",
    ],
)
def test_three_modes_agree_with_piquasso(kinds):
    circuit, rng = random_custom(kinds, 3, size=0.13), np.random.default_rng(0)
    density = density_on_grid(piquasso_amplitudes(circuit, 36), GRID)

    cells = rng.integers(30, 59, (200, 3))
    assert np.exp(circuit.log_density(GRID[cells])) == pytest.approx(density[*cells.T], abs=1e-8)

    frequencies = rng.normal(0, 0.8, (30, 3))
    waves = np.exp(1j * frequencies.T[..., None] * GRID) * STEP
    expected = np.einsum("abc,ka,kb,kc->k", density, *waves, optimize=True)
    assert np.abs(expected).max() > 0.1
    assert circuit.characteristic(frequencies) == pytest.approx(expected, abs=1e-8)

    samples = circuit.sampler().draw(20_000, rng)
    observed = np.exp(1j * frequencies @ samples.T).mean(axis=1)
    assert np.abs(observed - expected).max() < 3 / np.sqrt(len(samples))


@pytest.mark.parametrize("transmission", [1, np.array([0.9, 0.6, 0.75])])
def test_the_engines_agree(transmission):
    kinds = "squeeze displace kerr subtract phase complex-mesh displace squeeze mesh"
    circuit = random_custom(kinds, 3, size=0.2, transmission=transmission)
    frequencies = np.random.default_rng(0).normal(0, [[0.2], [1], [3]] * 20, (60, 3))
    wide, few = circuit.wide, circuit.few_modes
    assert wide.characteristic(frequencies) == pytest.approx(
        few.characteristic(frequencies), abs=1e-9
    )
    assert wide.mean == pytest.approx(few.mean, abs=1e-9)
    assert wide.covariance == pytest.approx(few.covariance, abs=1e-9)


def test_a_real_mesh_has_the_same_density_in_both_engines():
    circuit = random_custom("squeeze displace kerr mesh displace", 3, size=0.3, transmission=0.8)
    points = np.random.default_rng(0).normal(size=(50, 3))
    assert circuit.wide.log_density(points) == pytest.approx(
        circuit.few_modes.log_density(points), abs=1e-7
    )


def test_splitter_loss_agrees_with_piquasso_gate_by_gate():
    circuit = random_custom("squeeze complex-mesh squeeze mesh", 5, transmission=0.9)
    circuit = replace(circuit, splitter_transmission=0.8)
    assert circuit.covariance() == pytest.approx(gaussian_covariance(circuit), abs=1e-10)


@pytest.mark.parametrize("modes", [1, 2, 5, 6])
def test_a_mesh_keeps_its_matrix(modes):
    rng = np.random.default_rng(0)
    for unitary in (
        np.linalg.qr(rng.normal(size=(modes, modes, 2)) @ [1, 1j])[0],
        np.eye(modes)[::-1],
    ):
        assert layer("complex-mesh", unitary).transfer(modes) == pytest.approx(unitary)
    for kind, count in ("complex-mesh", modes**2), ("mesh", modes * (modes + 1) // 2):
        wild = Layer(kind, rng.normal(0, 5, count) * (np.arange(count) >= modes))
        assert wild.folded(modes).transfer(modes, 0.9) == pytest.approx(wild.transfer(modes, 0.9))


def test_missing_cells_are_integrated_out():
    circuit = random_custom("displace kerr complex-mesh kerr", 3, transmission=[1, 0.7, 0.9])
    circuit = circuit.matching(CORRELATION)
    assert circuit.covariance() == pytest.approx(CORRELATION)
    line = np.column_stack([np.full(len(GRID), 0.3), GRID, np.full(len(GRID), -0.5)])
    one_missing = np.exp(circuit.log_density(line)).sum() * STEP
    line[:, 1], line[:, 2] = np.nan, GRID
    two_missing = np.exp(circuit.log_density(line)).sum() * STEP
    found = circuit.log_density(np.array([[0.3, np.nan, -0.5], [0.3, np.nan, np.nan]]))
    assert np.exp(found) == pytest.approx([one_missing, two_missing], rel=1e-6)


@pytest.mark.parametrize(
    ("kinds", "modes", "transmission", "reason"),
    [
        ("squeeze displace complex-mesh", 6, 1, "the circuit is Gaussian"),
        (
            "squeeze displace kerr subtract phase mesh",
            6,
            np.linspace(0.6, 1, 6),
            "the mesh is real",
        ),
        (DEFAULT, 6, np.linspace(0.3, 0.5, 6), "the negativity is gone"),
        (DEFAULT, 2, 0.8, "the modes are few"),
        ("displace kerr complex-mesh kerr", 4, 1, "the modes are few"),
    ],
)
def test_samples_are_exact_wherever_they_are_given(kinds, modes, transmission, reason):
    circuit = random_custom(kinds, modes, size=0.6, transmission=transmission)
    assert circuit.sampling == reason
    assert sampling_error(circuit.matching(np.eye(modes))) < 3


def test_weak_negativity_is_gone_above_one_half():
    layers = [
        layer("displace", [1] * 5),
        layer("kerr", [0.04] * 5),
        *random_custom("complex-mesh", 5).layers,
    ]
    gone = CustomCircuit.of(layers, 5).sources[0].positive_transmission
    assert 0.55 < gone < 1
    assert sampling_error(CustomCircuit.of(layers, 5, gone)) < 3
    assert CustomCircuit.of(layers, 5, gone + 0.005).sampling is None


def test_elsewhere_there_is_no_sampler_and_no_density():
    circuit = random_custom(DEFAULT, 5, transmission=0.52)
    with pytest.raises(NoSampler, match=r"no efficient way.*qpg export"):
        circuit.sampler()
    with pytest.raises(NoExactForm):
        circuit.log_density(np.zeros((1, 5)))


def test_one_photon_has_its_closed_forms():
    circuit = CustomCircuit.of([layer("squeeze", [1e-7]), layer("subtract")], 1)
    source, found = circuit.sources[0], circuit.phase_space().sources[0]
    assert found.negativity == pytest.approx(2 / np.sqrt(np.e) - 1, rel=1e-3)
    assert (found.vanishes_at_transmission, found.branches) == (0.5, 2)
    assert source.wigner(np.zeros(1), np.zeros(1), 0.8).item() == pytest.approx(-0.6 / (2 * np.pi))
    samples = circuit.sampler().draw(20_000, np.random.default_rng(0))
    assert stats.kstest(samples[:, 0] ** 2, stats.chi2(3).cdf).pvalue > 0.01


def test_the_cutoff_follows_the_state_or_is_refused():
    def squeezed(r):
        return CustomCircuit.of([layer("squeeze", [r]), layer("kerr", [np.pi / 2])], 1)

    assert squeezed(0.1).engine.cutoff < 40 < 100 < squeezed(1).engine.cutoff
    assert squeezed(1).covariance().item() == pytest.approx(np.exp(-2), abs=1e-10)
    with pytest.raises(CutoffExceeded, match="does not fit in 200"):
        squeezed(2.5).covariance()


@pytest.mark.parametrize("alpha", [12, 15, 25j, 40])
@pytest.mark.parametrize("after_a_mesh", [False, True])
def test_a_state_that_the_cutoff_would_reflect_is_refused(alpha, after_a_mesh):
    layers = [layer("mesh", np.eye(1))] * after_a_mesh + [layer("displace", [alpha])]
    with pytest.raises(CutoffExceeded):
        CustomCircuit.of([*layers, layer("kerr", [0.1])], 1).mean()


def test_a_strongly_squeezed_gaussian_source_has_no_negativity():
    layers = [layer("squeeze", [1.4, 0.5]), layer("kerr", [0, 0.5])]
    gaussian, kerr = CustomCircuit.of(layers, 2).phase_space().sources
    assert (gaussian.negativity, gaussian.vanishes_at_transmission) == (0, 1)
    assert kerr.negativity > 0.01


def test_the_handwritten_gradients_are_the_likelihoods_slopes():
    rng = np.random.default_rng(0)
    space = SearchSpace(("displace", "kerr", "complex-mesh", "kerr"), np.ones(3), (0, 1))
    likelihood = Likelihood(space, 7)
    vector = likelihood.space.start(Spreads(0.1, 0.5, 0.5), rng)
    steps = 1e-6 * np.eye(len(vector))
    vectors = np.vstack([vector, vector + steps, vector - steps])
    rows = np.tile(rng.standard_normal((8, 3)), (len(vectors), 1, 1))
    with jax.enable_x64(True):
        found = likelihood(vectors, rows, np.ones(rows.shape[:2]), 3)
    above, below = found.loss[1:].reshape(2, -1)
    np.testing.assert_allclose(found.gradient[0], (above - below) / 2e-6, atol=1e-6)


def test_a_fit_is_shown_a_state_that_its_cutoff_reflects():
    likelihood = Likelihood(SearchSpace(("displace",), np.ones(1), (0, 1)), 30)
    assert likelihood.stepped_overflow(np.array([0, 17.0])) > 0.3
    assert likelihood.stepped_overflow(np.array([0, 4.0])) < 1e-9
